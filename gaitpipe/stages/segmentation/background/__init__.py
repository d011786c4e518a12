"""Background subtraction: find motion on a small copy of each frame, and segment finely only around it."""

from collections import deque
from collections.abc import Generator, Iterable

from msgspec.structs import replace

from gaitpipe.config import DEFAULTS, Settings
from gaitpipe.flaws import Hint
from gaitpipe.records import Frame, Picture
from gaitpipe.stages.segmentation.background.exposure import amplified
from gaitpipe.stages.segmentation.background.learning import learn_background
from gaitpipe.stages.segmentation.background.model import BackgroundModel

MAX_FRAMES_AHEAD = 400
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
    model: BackgroundModel | None = None
    learnt = recognised = 0.0
    background: Picture | None = None
    shown = None  # the planes that `background` was made from
    while frame := ahead.popleft() if ahead else next(source, None):
        now = frame.seconds
        # A switch is acted on a frame late: that frame's hint makes the source give every frame of the look-ahead.
        switched = model is not None and model.switched
        patches = model.foreground(frame.picture, now) if model and not switched else None
        cut = False
        if model is None or switched or (patches is None and not model.switched and now - recognised > CUT_SECONDS):
            while len(ahead) < MAX_FRAMES_AHEAD and (ahead[-1].seconds if ahead else now) - now < look_ahead:
                if (later := next(source, None)) is None:
                    break
                ahead.append(later)
            cut = model is not None and not switched  # night mode shows the same place
            model, learnt = learn_background([frame, *ahead], settings), now
            patches = model.foreground(frame.picture, now)
        if patches is not None:
            recognised = now
        hint = None
        if model.backdrop.camera.panning:
            hint = Hint.CAMERA_MOVES
        elif patches is None or (live and now - learnt < LEARNING_SECONDS):
            hint = Hint.LEARNING
        if shown is not model.backdrop.planes:
            shown = model.backdrop.planes
            planes = amplified(shown, 1 / model.gain)
            background = replace(frame.picture, luma=planes[0], chroma=(planes[1], planes[2]) if planes[1:] else None)
        camera_xy = model.backdrop.camera.xy
        yield replace(
            frame,
            segmenter="background",
            background=background,
            patches=patches or (),
            camera_xy=camera_xy,
            cut=cut,
            hint=hint,
        )
