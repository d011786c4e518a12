"""The stages that follow any segmenter."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from gaitpipe.config import Settings
from gaitpipe.records import Frame, Silhouette
from gaitpipe.stages.alignment import align
from gaitpipe.stages.cycles.detection import detect_cycles
from gaitpipe.stages.energy import average
from gaitpipe.stages.silhouettes import extract_silhouettes
from gaitpipe.stages.tracking.association import track

HELD_SECONDS = 0.4  # a little longer than the network's longest pause between looks at someone


def after_segmenter(frames: Iterable[Frame], settings: Settings, numbers: Iterator[int]) -> Iterator[Frame]:
    """One record for each frame, with none read ahead, and then a `closing` one. New tracks take the next `numbers`."""
    return average(detect_cycles(align(track(extract_silhouettes(frames, settings), numbers=numbers)), settings))


class HeldOutlines:
    """Repeats each person's last silhouette in the frames between the network's looks, for whoever draws them."""

    def __init__(self) -> None:
        self._last: dict[int | None, tuple[float, Silhouette]] = {}

    def __call__(self, frame: Frame) -> Frame:
        seen = {body.track: (frame.seconds, body) for body in frame.silhouettes}
        held = {
            number: (then, body)
            for number, (then, body) in self._last.items()
            if number not in seen and number in frame.tracks and frame.seconds - then < HELD_SECONDS
        }
        self._last = held | seen
        repeated = [replace(body, aligned=None, aligned_landmarks=None) for _, body in held.values()]
        return replace(frame, silhouettes=(*frame.silhouettes, *repeated)) if held else frame
