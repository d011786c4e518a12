"""Gait recognition from raw video: silhouettes, gait energy images, joint DLDA and KNN.

Each name in `__init__.pyi` is imported when it is first used, so that a call pays only for the libraries it needs.
"""

import lazy_loader

# Imported now, since a submodule that is first imported later would take the place of the function of its name.
from gaitpipe.live import live as live

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
