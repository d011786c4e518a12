"""The frozen records that pass between stages. Derive one from another with `msgspec.structs.replace`."""

from typing import Any, Literal

import numpy as np
from msgspec import Struct
from msgspec.structs import force_setattr
from numpy.typing import NDArray

from gaitpipe.flaws import Flaw, Hint

GEI_HEIGHT, GEI_WIDTH = 128, 88

Image = NDArray[Any]
"""A uint8 array of (rows, columns), or (rows, columns, 3) in BGR order where a docstring says so."""

Box = tuple[int, int, int, int]
"""Left, top, right and bottom in a picture's pixels. Right and bottom are exclusive."""

Direction = Literal["left", "right", "toward", "away"]

MaskKind = Literal["background", "person", "stored"]
"""What made a mask: background subtraction, the person network, or someone else before it was read."""

Landmarks = NDArray[Any]
"""The person network's 33 body points, as float32 of (33, 3): x, y, and visibility from 0 to 1."""

KEYFRAME_HEIGHT, KEYFRAME_WIDTH = GEI_HEIGHT // 2, GEI_WIDTH // 2
LOST_SECONDS = 0.6  # unseen for this long, a track ends
LIKELY = 0.5  # the probability from which an unnamed walk is said to be "probably" someone's


class Picture(Struct, frozen=True, eq=False):
    """One image at working size: upright, with square pixels and even sides, in video-range Y'CbCr 4:2:0.

    `chroma` holds Cb and Cr at half the size of `luma`, or is None for grey footage and for masks.
    `full_size` is the width and height of the whole upright frame as a player shows it, and `source_xyxy` is the
    part of that frame which this picture covers: all of it, unless a region was asked for.
    """

    luma: Image
    chroma: tuple[Image, Image] | None
    full_size: tuple[int, int]
    source_xyxy: Box


class Patch(Struct, frozen=True, eq=False):
    """The foreground within one box of a picture: `mask` has the box's size and is non-zero on a person.

    A segmenter that finds one person a patch may add their `landmarks`, in the picture's pixels, their `track`
    and a `flaw`.
    """

    xyxy: Box
    mask: Image
    landmarks: Landmarks | None = None
    track: int | None = None
    flaw: Flaw | None = None

    def __post_init__(self) -> None:
        _binarise(self)


class Silhouette(Struct, frozen=True, eq=False):
    """One body in one frame. `mask` has the size of the tight box `xyxy` and holds 0 or 255.

    `flaw` says why it is left out of GEIs ("feet out of view"), and is None for a usable one. `track` is set by
    `track`, `aligned` (128 × 88, 0 to 255) by `align`, and `signal`, the spread of the legs in body heights, by
    `detect_cycles`. The last two stay None where there is a flaw.
    """

    xyxy: Box
    mask: Image
    flaw: Flaw | None = None
    track: int | None = None
    aligned: Image | None = None
    signal: float | None = None
    landmarks: Landmarks | None = None
    """In the picture's pixels."""
    aligned_landmarks: Landmarks | None = None
    """Set by `align`: x from the centre line of `aligned` and y from its top, both in body heights."""

    def __post_init__(self) -> None:
        if self.aligned is None:
            _binarise(self)


def _binarise(record: Patch | Silhouette) -> None:
    """Make a mask of booleans, or of 0 and 1, into the uint8 0 and 255 that the stages work on."""
    if record.mask.dtype != np.uint8 or record.mask.max(initial=0) != 255:
        force_setattr(record, "mask", (record.mask != 0) * np.uint8(255))


class Cycle(Struct, frozen=True, eq=False):
    """One gait cycle (two steps) of one track, from `start` to `end` in seconds.

    It is shorter than `stride_seconds` only where the whole pass was. `silhouettes` are the aligned ones within it,
    seen at `times`. `gei` is set by `average`.
    """

    track: int
    start: float
    end: float
    stride_seconds: float
    direction: Direction | None
    times: tuple[float, ...]
    silhouettes: tuple[Image, ...]
    gei: Image | None = None
    landmarks: tuple[Landmarks, ...] | None = None
    """The `aligned_landmarks` of each silhouette, where all have them."""
    quality: float | None = None
    """Of its walk up to here. It is 0 while the cycles so far would not be accepted as a walk."""


class Keyframes(Struct, frozen=True, eq=False):
    """A few of a walk's aligned silhouettes, spread over the phases of a stride.

    `silhouettes` is uint8 of (n, 64, 44), `phases` is float32 of (n,), from 0 to 1 over one stride that may begin
    anywhere, and `landmarks` is float32 of (n, 33, 3), as in `Silhouette.aligned_landmarks`.
    """

    silhouettes: Image
    phases: NDArray[Any]
    landmarks: NDArray[Any] | None = None


class Walk(Struct, frozen=True, eq=False):
    """One person's unbroken pass in one direction.

    `gei` is 128 × 88, as filmed: it is not mirrored to face one way. A walker who turns round keeps their `track`.
    `quality` runs from 0 to 1 and says how surely and how cleanly it shows one whole, walking person. `start` and
    `end` span the cycles, and `seen` all the time that the walker was in view on this pass. All but `gei` and
    `quality` are None for a walk that was read from a GEI image.
    """

    gei: Image
    track: int | None = None
    start: float | None = None
    end: float | None = None
    cycles: int | None = None
    stride_seconds: float | None = None
    direction: Direction | None = None
    quality: float | None = None
    seen: tuple[float, float] | None = None
    segmenter: MaskKind | None = None
    keyframes: Keyframes | None = None
    boxes: tuple[tuple[float, float, float, float, float], ...] | None = None
    """Where the walker was, a few times a second: seconds, then left, top, right and bottom as shares of the frame."""


class Ending(Struct, frozen=True):
    """A pass of a track is over. `reason` says why it is no walk and what to try, and is None for a walk.

    `start` and `end` span the time in view, and `stride_seconds` and `quality` are measured over all of it.
    `remainder` is the last stride, which overlaps the last cycle and lets the frames after that count. `someone` says
    that what gave no walk was a person, in view for long enough to be counted.
    """

    track: int
    start: float
    end: float
    reason: str | None = None
    stride_seconds: float | None = None
    quality: float | None = None
    remainder: Cycle | None = None
    someone: bool = False


class Candidate(Struct, frozen=True):
    """An enrolled person, with the gallery's id of their walk that is nearest to the probe.

    `probability` is that the walk is this person's, given that it may be a stranger's.
    """

    person: str
    distance: float
    walk_id: int
    probability: float = 0.0


class Match(Struct, frozen=True, eq=False):
    """The answer for one walk. `person` is None for "unknown", and `reason` may then say more.

    `candidates` has one entry per person, nearest first. `source` is the input's path, where there is one.
    """

    walk: Walk
    person: str | None
    distance: float | None
    threshold: float
    candidates: tuple[Candidate, ...]
    reason: str | None = None
    source: str | None = None

    @property
    def likely(self) -> Candidate | None:
        """The best candidate of an unknown walk, if it is more likely theirs than not."""
        best = self.candidates[0] if self.person is None and self.candidates else None
        return best if best and best.probability >= LIKELY else None

    @property
    def label(self) -> str:
        """The answer in words: "ada", "probably ada (82%)" or "unknown"."""
        if likely := self.likely:
            return f"probably {likely.person} ({min(likely.probability, 0.99):.0%})"
        return self.person or "unknown"


class Frame(Struct, frozen=True, eq=False):
    """One moment of a recording. A source sets the first three fields, and each stage adds what it found."""

    index: int
    """The frame's position in the recording, from 0. Frames that were skipped leave gaps."""
    seconds: float
    """Time since the recording began. It always increases."""
    picture: Picture
    warnings: tuple[str, ...] = ()
    """What the source found wrong with the recording at this point ("the file is cut short")."""

    segmenter: MaskKind | None = None
    """What made the `patches`, if it is one of gaitpipe's own segmenters."""
    background: Picture | None = None
    """The empty scene as `subtract_background` last knew it."""
    patches: tuple[Patch, ...] = ()
    camera_xy: tuple[float, float] = (0.0, 0.0)
    """How far the scene has slid across the picture since the last cut, in pixels."""
    cut: bool = False
    """The scene is another than in the frame before."""
    hint: Hint | None = None
    """What is wrong with the whole scene now ("learning the background")."""

    needs_network: bool = False
    """The person network was wanted here, and is not installed."""

    silhouettes: tuple[Silhouette, ...] = ()
    tracks: tuple[int, ...] = ()
    """The tracks that are still open. A tracker may list those that it knows to be hidden, and `detect_cycles` adds
    those that were seen lately."""

    cycles: tuple[Cycle, ...] = ()
    """The cycles that were completed by this frame."""
    endings: tuple[Ending, ...] = ()
    """The passes that ended by this frame, whether or not they were walks."""
    growing: tuple[Walk, ...] = ()
    """Each unfinished walk that gained a cycle in this frame, as far as it has got."""
    walks: tuple[Walk, ...] = ()
    """The walks that ended by this frame."""
    matches: tuple[Match, ...] = ()
    """The finished walks whose names were settled by this frame."""

    closing: bool = False
    """An extra record after the last frame, with that frame's picture, by which a stage hands on what it held."""

    def closed(self) -> "Frame":
        """The `closing` record to follow this frame."""
        return Frame(
            self.index, self.seconds, self.picture, segmenter=self.segmenter, background=self.background, closing=True
        )


class NoWalk(Struct, frozen=True):
    """Someone was seen from `start` to `end` and gave no walk. With no `track`, a whole input held none.

    `reason` says what was seen and what to try. `needs_network` says that the person network might have found a walk,
    and is not installed.
    """

    reason: str
    needs_network: bool = False
    track: int | None = None
    start: float | None = None
    end: float | None = None
