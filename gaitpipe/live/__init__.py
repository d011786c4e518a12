"""Naming walkers as they pass a camera: `watch` for scripts, and `serve` for the page."""

import sys
from types import ModuleType

from gaitpipe.live.watching import serve, watch

__all__ = ["serve", "watch"]


class _Callable(ModuleType):
    """Every command is a call of the same name, and this package has taken that of `gaitpipe.live(...)`."""

    __call__ = staticmethod(serve)


sys.modules[__name__].__class__ = _Callable
