"""A track shows one person, whichever segmenter made it."""

from collections import defaultdict

import numpy as np
import pytest

from gaitpipe.config import DEFAULTS, changed
from gaitpipe.pipeline import process
from gaitpipe.simulation.scenes import Scene, frames_of
from gaitpipe.simulation.walkers import Walker, passing

RED, BLUE = (40, 40, 170), (170, 80, 30)
FIRST = passing(1, distance=4.5, start=0.3).wearing(RED, (40, 38, 38))


def meeting(who, x, top):
    return Walker.at(who, (x, 5 + who / 10), 0.3).walk_to((0, 5 + who / 10)).walk_to((x, 5 + who / 10)).wearing(top)


SCENES = {
    "one comes as another goes, dressed alike": (
        FIRST,
        passing(2, view=270, distance=4.5, start=FIRST.end - 0.5).wearing(RED, (40, 38, 38)),
    ),
    "two meet and each turns back": (meeting(1, -2.6, RED), meeting(2, 2.6, BLUE)),
    "two come as one and part": (
        Walker.at(1, (3.2, 5), 0.3).walk_to((0.5, 5)).walk_to((-2.5, 5)).wearing(RED),
        Walker.at(2, (3.6, 5.5), 0.3).walk_to((0.6, 5.5)).walk_to((3, 5.5)).wearing(BLUE),
    ),
}


@pytest.mark.parametrize("segmenter", ["background", "person"])
@pytest.mark.parametrize("name", SCENES)
def test_no_track_passes_to_someone_else(request, name, segmenter):
    if segmenter == "person":
        request.getfixturevalue("network")
    exposures = list(Scene(SCENES[name], shadow=0).exposures())
    shown = defaultdict(list)
    for frame in process(frames_of(exposures), changed(DEFAULTS, "segmentation", segmenter=segmenter)):
        for body in frame.silhouettes:
            left, top, right, bottom = body.xyxy
            areas = np.bincount(exposures[frame.index].truth[top:bottom, left:right][body.mask > 0], minlength=3)[1:]
            if body.aligned is not None and areas.max() > 9 * areas.min():
                shown[body.track].append(areas.argmax())
    assert all(len(set(people)) == 1 for people in shown.values())
    assert {people[0] for people in shown.values() if len(people) > 10} == {0, 1}
