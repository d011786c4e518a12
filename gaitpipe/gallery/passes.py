"""Whether a gallery holds a pass already, though it was read with other settings or by another release."""

import os
from contextlib import suppress
from datetime import datetime
from sqlite3 import Connection

import numpy as np

from gaitpipe.gallery.names import name_key, same_name
from gaitpipe.gallery.walks import EnrolledWalk, Entry, select_walks, stored_walk, unpacked
from gaitpipe.records import Walk

MIN_PASS_IOU = 0.6  # of the boxes of two readings of one pass
MIN_SHARED_TIME = 0.8  # of the shorter walk, where there are no boxes
# Two GEIs' mean absolute difference over their mean. Two passes of one person can be as near as 0.03.
MAX_GEI_DIFFERENCE = 0.01
MAX_GEI_DIFFERENCE_IN_ONE_FILE = 0.15


def find_walk(database: Connection, entry: Entry) -> EnrolledWalk | None:
    """The stored walk that has this very GEI, or is the same pass in the same recording."""
    if same := select_walks(database, "WHERE digest = ?", entry.digest):
        return same[0]
    at_that_time, span = "WHERE end > ? AND start < ?", (entry.fact("start"), entry.fact("end"))
    for other in select_walks(database, f"{at_that_time} AND recording = ?", *span, entry.recording):
        if same_pass(unpacked(entry.packed), stored_walk(database, other.id)):
            return other
    one_is_older = f"{at_that_time} AND name_key = ? AND (segmenter IS NULL) != (? IS NULL)"
    for other in select_walks(database, one_is_older, *span, name_key(entry.person), entry.fact("segmenter")):
        limit = MAX_GEI_DIFFERENCE_IN_ONE_FILE if _is_from_file_of(entry, other) else MAX_GEI_DIFFERENCE
        if _look_the_same(unpacked(entry.packed), stored_walk(database, other.id), limit):
            return other
    return None


def is_upgrade(entry: Entry, known: EnrolledWalk) -> bool:
    """Whether the entry is the whole of a pass of which the gallery has only a GEI, as format 1 stored it."""
    is_fuller = known.segmenter is None and entry.fact("segmenter") is not None
    return is_fuller and (entry.fact("cycles") or 0) >= (known.cycles or 0) and same_name(entry.person, known.person)


def same_pass(one: Walk, other: Walk) -> bool:
    """Whether two walks of one recording were in the same place for most of the shorter one's time."""
    if not (one.boxes and other.boxes):
        return False
    paths = np.array(one.boxes), np.array(other.boxes)  # (n, 5): seconds, then xyxy
    start, end = max(path[0, 0] for path in paths), min(path[-1, 0] for path in paths)
    if end - start < min(np.ptp(path[:, 0]) for path in paths) / 2:
        return False
    times = np.linspace(start, end, 9)
    boxes = np.array([[np.interp(times, path[:, 0], side) for side in path.T[1:]] for path in paths])  # (2, 4, 9)
    shared = (boxes[:, 2:].min(axis=0) - boxes[:, :2].max(axis=0)).clip(0).prod(axis=0)
    areas = (boxes[:, 2:] - boxes[:, :2]).prod(axis=1).sum(axis=0)
    return bool(shared.sum() >= MIN_PASS_IOU * (areas - shared).sum())


def _is_from_file_of(entry: Entry, known: EnrolledWalk) -> bool:
    """Whether both name one file, which has not changed since the known walk was enrolled."""
    with suppress(OSError, ValueError):
        if entry.source and known.source and os.path.samefile(entry.source, known.source):  # noqa: PTH121
            return int(os.path.getmtime(entry.source)) <= datetime.fromisoformat(known.enrolled).timestamp()  # noqa: PTH204
    return False


def _look_the_same(one: Walk, other: Walk, max_difference: float) -> bool:
    """Whether two walks, of which one has no boxes, have the same time, direction and GEI."""
    spans, geis = np.array([(one.start, one.end), (other.start, other.end)]), np.array([one.gei, other.gei], float)
    at_once = spans[:, 1].min() - spans[:, 0].max() >= MIN_SHARED_TIME * np.diff(spans).min()
    alike = np.abs(geis[0] - geis[1]).mean() <= max_difference * geis.mean()
    return bool(at_once and alike and one.direction == other.direction)
