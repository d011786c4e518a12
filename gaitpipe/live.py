"""Naming walkers as they pass a camera: `watch` for scripts, and `serve` for the page."""

from __future__ import annotations

TYPE_CHECKING = False  # `import gaitpipe` loads this module, and so should not load `typing`
if TYPE_CHECKING:
    from typing import Any

    from gaitpipe.api.live import serve, watch

__all__ = ["live", "serve", "watch"]


def __getattr__(name: str) -> Any:
    if name not in ("serve", "watch"):
        raise AttributeError(f"gaitpipe.live has no attribute {name!r}")
    from gaitpipe.api import live

    return getattr(live, name)


class Live:
    """`gaitpipe.live(source, gallery)` is `serve`, and has `serve` and `watch` as attributes."""

    def __call__(self, *arguments: Any, **options: Any) -> None:
        self.serve(*arguments, **options)

    def __getattr__(self, name: str) -> Any:
        return __getattr__(name)


live = Live()
