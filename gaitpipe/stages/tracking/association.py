"""Follow each body from frame to frame, and notice when it is hidden or merged with another."""

from collections.abc import Generator, Iterable, Iterator
from itertools import count, permutations

import cv2
from msgspec.structs import replace

from gaitpipe.flaws import Flaw
from gaitpipe.records import LOST_SECONDS, Frame, Silhouette
from gaitpipe.stages.bodies import has_head, joined
from gaitpipe.stages.silhouettes import flaw_of
from gaitpipe.stages.tracking.repair import PROVEN_SIGHTINGS
from gaitpipe.stages.tracking.trajectory import Track, centre

MAX_WALKERS = 64
COVERED_SECONDS = 2.0  # behind another walker for this long, a track ends
PAIR_HEIGHT_SHARE = 0.6  # each of two who part is at least so high beside their common silhouette,
PAIR_AREA_SHARE = 0.8  # and at most so large


def track(frames: Iterable[Frame], *, numbers: Iterator[int] | None = None) -> Generator[Frame, None, None]:
    """Set each silhouette's `track` and list the open `tracks`.

    Where it is in doubt who is who, after a meeting or at the side of the picture, a new track begins.
    A track's masks are repaired as by `repair_masks`, since the repaired box says better where the walker is.
    Silhouettes that their segmenter has numbered pass as they are. New tracks take the next of `numbers`.
    """
    tracks: list[Track] = []
    numbers = numbers or count(1)
    for frame in frames:
        if not tracks and all(body.track is not None for body in frame.silhouettes):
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


def _follow(tracks: list[Track], frame: Frame, numbers: Iterator[int]) -> Iterator[Silhouette]:
    """Give each body its track, adding to `tracks` for newcomers."""
    if len(frame.silhouettes) > 1:
        frame = replace(frame, silhouettes=_rejoined(tracks, frame))
    owners, covered = _assign(tracks, frame)
    for index in _parted(owners, frame) if len(owners) < len(frame.silhouettes) else ():
        tracks.remove(owners.pop(index))
    for index, body in enumerate(frame.silhouettes):
        owner = owners.get(index)
        if owner and index in covered:
            for known, other in permutations([owner, *covered[index]], 2):
                known.meet(other, frame.seconds)
            yield replace(body, track=owner.number, flaw=Flaw.MERGED)
        elif owner and (followed := owner.see(body, frame)):
            yield followed
        elif owner or len(tracks) < MAX_WALKERS:
            tracks[:] = [*(known for known in tracks if known is not owner), Track(next(numbers), body, frame)]
            yield replace(body, track=tracks[-1].number)
        else:
            yield replace(body, flaw=Flaw.CROWD)


def _parted(owners: dict[int, Track], frame: Frame) -> list[int]:
    """The bodies whose track has turned out to be two people who came into view as one. It is neither's."""
    bodies, parted = frame.silhouettes, []
    newcomers = [body for index, body in enumerate(bodies) if index not in owners and body.flaw is None]
    for index, known in owners.items():
        x, y = known.expected(frame.seconds)
        for body in newcomers:
            body_x, body_y = centre(body, frame)
            if abs(body_x - x) < known.width / 2 and abs(body_y - y) < known.height / 2 and has_head(body.mask):
                smaller, larger = sorted(cv2.countNonZero(one.mask) for one in (body, bodies[index]))
                is_tall = min(len(body.mask), len(bodies[index].mask)) > PAIR_HEIGHT_SHARE * known.height
                if is_tall and 2 * smaller > larger and larger < PAIR_AREA_SHARE * cv2.countNonZero(known.mask):
                    parted.append(index)
                    break
    return parted


def _rejoined(tracks: list[Track], frame: Frame) -> tuple[Silhouette, ...]:
    """The frame's bodies, with those that are only parts of one known walker made one again."""
    remaining = list(frame.silhouettes)
    for known in tracks:
        if len(remaining) < 2 or (shape := known.repair.shape(frame)) is None:
            continue
        crown, soles, area = shape
        height = soles - crown
        x = known.expected(frame.seconds)[0]
        parts = [
            body
            for body in remaining
            if crown - 0.08 * height < body.xyxy[1]
            and body.xyxy[3] < soles + 0.08 * height
            and abs(centre(body, frame)[0] - x) < 0.3 * height
            and cv2.countNonZero(body.mask) < 0.8 * area
        ]
        if len(parts) > 1 and cv2.countNonZero((whole := joined(parts))[1]) < 1.2 * area:
            remaining = [body for body in remaining if body not in parts]
            remaining.append(Silhouette(*whole, flaw_of(*whole, frame, 0)))
    return tuple(remaining)


def _assign(tracks: list[Track], frame: Frame) -> tuple[dict[int, Track], dict[int, list[Track]]]:
    """By the index of each body: its track, nearest pairs first, and the other tracks that lie within it."""
    now = frame.seconds
    places = [
        (centre(body, frame), body.xyxy[2] - body.xyxy[0], body.xyxy[3] - body.xyxy[1]) for body in frame.silhouettes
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
    owners: dict[int, Track] = {}
    placed = set()
    pairs.sort()
    for _, order, index, _ in pairs:
        if index not in owners and order not in placed:
            owners[index] = tracks[order]
            placed.add(order)
    covered: dict[int, list[Track]] = {}
    for _, order, index, inside in pairs:
        known = tracks[order]
        if inside and order not in placed and _are_two_walkers(known, owners[index], now):
            covered.setdefault(index, []).append(known)
            placed.add(order)
    return owners, covered


def _are_two_walkers(a: Track, b: Track, now: float) -> bool:
    """Whether both have been followed for a while, and are not the parts of one body: a limb, or a trunk and legs."""
    if min(a.sightings, b.sightings) < PROVEN_SIGHTINGS or a.height < 0.55 * b.height:
        return False
    (a_x, a_y), (b_x, b_y) = a.expected(now), b.expected(now)
    return abs(a_y - b_y) < 0.35 * (a.height + b.height) or abs(a_x - b_x) > 0.25 * (a.height + b.height)
