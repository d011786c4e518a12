"""Background subtraction: find motion on a small copy of each frame, and segment finely only around it."""

from collections import deque
from collections.abc import Generator, Iterable

from msgspec.structs import replace

from gaitpipe.config import DEFAULTS, Settings
from gaitpipe.flaws import Hint
from gaitpipe.records import Frame, Picture
from gaitpipe.stages.segmentation.background.learning import learn_scene
from gaitpipe.stages.segmentation.background.scene import Scene

MOST_FRAMES_AHEAD = 400
CUT_SECONDS = 0.2  # a picture that stays unlike the background for this long is a new scene
LEARNING_SECONDS = 1.0


def subtract_background(
    frames: Iterable[Frame], settings: Settings = DEFAULTS, *, live: bool = False
) -> Generator[Frame, None, None]:
    """Add each frame's `background`, foreground `patches` and `camera_xy`, and mark each `cut`.

    No empty-scene clip is needed. At the start and after a cut, the scene is learnt from the next few seconds.
    When `live`, no frame is read ahead: the first is taken as the scene, and whoever stood in it is erased as
    soon as they move.
    """
    source = iter(frames)
    ahead: deque[Frame] = deque()
    look_ahead = 0 if live else settings.background.look_ahead_seconds
    scene: Scene | None = None
    learnt = recognised = 0.0
    background: Picture | None = None
    while frame := ahead.popleft() if ahead else next(source, None):
        now = frame.seconds
        patches = scene.foreground(frame.picture, now) if scene else None
        cut = False
        if scene is None or (patches is None and now - recognised > CUT_SECONDS):
            while len(ahead) < MOST_FRAMES_AHEAD and (ahead[-1].seconds if ahead else now) - now < look_ahead:
                if (later := next(source, None)) is None:
                    break
                ahead.append(later)
            cut, scene, learnt = scene is not None, learn_scene([frame, *ahead], settings), now
            patches = scene.foreground(frame.picture, now) or ()
        if patches is not None:
            recognised = now
        hint = None
        if scene.panning:
            hint = Hint.CAMERA_MOVES
        elif patches is None or (live and now - learnt < LEARNING_SECONDS):
            hint = Hint.LEARNING
        planes = scene.backdrop.planes
        if background is None or background.luma is not planes[0]:
            background = replace(frame.picture, luma=planes[0], chroma=(planes[1], planes[2]) if planes[1:] else None)
        camera_xy = scene.backdrop.camera_xy
        yield replace(
            frame,
            segmenter="background",
            background=background,
            patches=patches or (),
            camera_xy=camera_xy,
            cut=cut,
            hint=hint,
        )
