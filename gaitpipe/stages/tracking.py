"""Follow each body from frame to frame, and notice when it is hidden or merged with another."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from itertools import count
from statistics import median

from msgspec.structs import replace

from gaitpipe import flaws
from gaitpipe.records import Frame, Silhouette

MOST_WALKERS = 64
LOST_SECONDS = 0.6  # unseen for this long, a track ends
COVERED_SECONDS = 2.0  # the same behind another walker
PROVEN_SIGHTINGS = 4  # with fewer, a track may be a stray piece and cannot spoil another's silhouette
HEIGHT_CHANGE = 0.09  # share of the recent height beyond which a part is missing or something is attached


class _Track:
    """Where one walker is and how fast they move, in the scene's pixels."""

    def __init__(self, number: int, body: Silhouette, frame: Frame) -> None:
        self.number = number
        self.path: deque[tuple[float, float, float]] = deque()
        self.heights: deque[tuple[float, int]] = deque()
        self.sightings = 0
        self.see(body, frame)

    def see(self, body: Silhouette, frame: Frame) -> None:
        left, top, right, bottom = body.xyxy
        self.seen = self.accounted_for = now = frame.seconds
        self.width, self.height = right - left, bottom - top
        self.at_side = body.flaw == flaws.AT_SIDE
        self.sightings += body.flaw is None
        self.path.append((now, *_centre(body, frame)))
        while len(self.path) > 2 and now - self.path[0][0] > 0.6:
            self.path.popleft()
        if body.flaw is None:
            self.heights.append((now, self.height))
            while len(self.heights) > 3 and now - self.heights[0][0] > 0.5:
                self.heights.popleft()

    def expected(self, now: float) -> tuple[float, float]:
        (first, x0, y0), (last, x, y) = self.path[0], self.path[-1]
        ahead = (now - last) / max(last - first, 0.2)
        return x + (x - x0) * ahead, y + (y - y0) * ahead

    def usual_height(self, now: float) -> float | None:
        if len(self.heights) < 3 or now - self.heights[-1][0] > 0.4:
            return None
        return median([height for _, height in self.heights])


def track(frames: Iterable[Frame]) -> Generator[Frame, None, None]:
    """Set each silhouette's `track` and list the open `tracks`. A `closing` record follows the last frame."""
    tracks: list[_Track] = []
    numbers = count(1)
    frame = None
    for frame in frames:
        if not tracks and not frame.silhouettes:
            yield frame
            continue
        now = frame.seconds
        tracks = [
            known
            for known in tracks
            if not frame.cut and now - known.accounted_for <= LOST_SECONDS and now - known.seen <= COVERED_SECONDS
        ]
        followed = tuple(_follow(tracks, frame, numbers))
        yield replace(frame, silhouettes=followed, tracks=tuple([known.number for known in tracks]))
    if frame is not None:
        yield Frame(frame.index, frame.seconds, frame.picture, background=frame.background, closing=True)


def _follow(tracks: list[_Track], frame: Frame, numbers: Iterator[int]) -> Iterator[Silhouette]:
    """Give each body its track, adding to `tracks` for newcomers."""
    owners, covered = _assign(tracks, frame)
    for index, body in enumerate(frame.silhouettes):
        owner = owners.get(index)
        if owner is None:
            if len(tracks) >= MOST_WALKERS:
                yield replace(body, flaw=flaws.CROWD)
                continue
            tracks.append(owner := _Track(next(numbers), body, frame))
            yield replace(body, track=owner.number)
        elif index in covered:
            for known in (owner, *covered[index]):
                known.accounted_for = frame.seconds  # each coasts on, so that they part as they met
            yield replace(body, track=owner.number, flaw=flaws.MERGED)
        else:
            usual = owner.usual_height(frame.seconds)
            owner.see(body, frame)
            changed = usual is not None and abs(owner.height / usual - 1) > HEIGHT_CHANGE
            yield replace(body, track=owner.number, flaw=body.flaw or (flaws.HIDDEN if changed else None))


def _assign(tracks: list[_Track], frame: Frame) -> tuple[dict[int, _Track], dict[int, list[_Track]]]:
    """By the index of each body: its track, nearest pairs first, and the other tracks that lie within it."""
    now = frame.seconds
    places = [
        (_centre(body, frame), body.xyxy[2] - body.xyxy[0], body.xyxy[3] - body.xyxy[1]) for body in frame.silhouettes
    ]
    pairs = []
    for order, known in enumerate(tracks):
        x, y = known.expected(now)
        for index, ((body_x, body_y), width, height) in enumerate(places):
            size = max(height, known.height)
            across, down = abs(body_x - x), abs(body_y - y)
            if across < 0.3 * size + abs(width - known.width) / 2 and down < 0.4 * size:
                cost = (across + down + abs(height - known.height)) / size
                inside = across < width / 2 + 0.1 * size and down < height / 2
                pairs.append((cost + 0.3 * (known.sightings < PROVEN_SIGHTINGS), order, index, inside))
    owners: dict[int, _Track] = {}
    placed = set()
    pairs.sort()
    for _, order, index, _ in pairs:
        if index not in owners and order not in placed:
            owners[index] = tracks[order]
            placed.add(order)
    covered: dict[int, list[_Track]] = {}
    for _, order, index, inside in pairs:
        known = tracks[order]
        if inside and order not in placed and _are_two_walkers(known, owners[index]):
            covered.setdefault(index, []).append(known)
            placed.add(order)
    return owners, covered


def _are_two_walkers(a: _Track, b: _Track) -> bool:
    """Whether both have been followed for a while, and neither is small enough to be a part of the other."""
    return min(a.sightings, b.sightings) >= PROVEN_SIGHTINGS and a.height > 0.55 * b.height


def _centre(body: Silhouette, frame: Frame) -> tuple[float, float]:
    left, top, right, bottom = body.xyxy
    return (left + right) / 2 - frame.camera_xy[0], (top + bottom) / 2 - frame.camera_xy[1]
