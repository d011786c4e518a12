"""Naming walkers as they pass a camera: `watch` for scripts, and `serve` for the page."""

from gaitpipe.live.watching import serve, watch

__all__ = ["serve", "watch"]
