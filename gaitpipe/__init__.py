"""Gait recognition from raw video: silhouettes, gait energy images, joint DLDA and KNN.

Each name in `__init__.pyi` is imported when it is first used, so that a call pays only for the libraries it needs.
"""

import os

import lazy_loader

# Imported now, since a submodule that is first imported later would take the place of the function of its name.
from gaitpipe.live import live as live

# OpenCV reads this on import. With the transforms, Windows can take over 20 s to open a camera.
os.environ.setdefault("OPENCV_VIDEOIO_MSMF_ENABLE_HW_TRANSFORMS", "0")

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
