"""Answers for walkers who are still walking."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from gaitpipe.config import DEFAULTS
from gaitpipe.records import Candidate, Frame, Match, Picture, Walk
from gaitpipe.web.live.verdicts import Verdicts

BLANK = np.zeros((16, 16), np.uint8)
PICTURE = Picture(BLANK, None, (16, 16), (0, 0, 16, 16))
SURE, USUAL, MISS = 0.1, 0.9, 1.1  # distances, where the usual threshold is 1


class Ruler:
    """A matcher to which a walk's `quality` is its distance, and whose threshold follows the false-match rate."""

    def __init__(self, person="ada"):
        self.person = person

    def match(self, walk, settings):
        threshold = settings.false_match_rate / DEFAULTS.matching.false_match_rate
        named = self.person if walk.quality <= threshold else None
        return Match(walk, named, walk.quality, threshold, (Candidate(self.person, walk.quality, 1),))


def looked(distances, tracks=None):
    growing = tuple(Walk(BLANK, track, 0, 1, quality=distance) for track, distance in distances.items())
    return Frame(0, 0, PICTURE, tracks=tracks or tuple(distances), growing=growing)


def names(distances):
    verdicts, ruler, shown = Verdicts(DEFAULTS.matching), Ruler(), []
    for distance in distances:
        verdicts.update(looked({1: distance}), ruler)
        shown.append(verdicts.shown[1].person)
    return shown


def test_a_name_is_hard_to_gain_and_survives_one_near_miss():
    assert names([USUAL, SURE, USUAL, MISS, USUAL]) == [None, "ada", "ada", "ada", "ada"]
    assert names([SURE, MISS, MISS, USUAL]) == ["ada", "ada", None, None]


@given(st.lists(st.sampled_from([SURE, USUAL, MISS]), min_size=1))
def test_no_name_comes_before_a_sure_look_or_outlasts_two_misses(distances):
    for number, name in enumerate(names(distances)):
        so_far = distances[: number + 1]
        if SURE not in so_far or so_far[-2:] == [MISS, MISS]:
            assert name is None
        if so_far[-1] == SURE:
            assert name == "ada"


def test_the_finished_walk_has_the_last_word():
    verdicts, ruler = Verdicts(DEFAULTS.matching), Ruler()
    verdicts.update(looked({1: SURE}), ruler)
    verdicts.update(Frame(0, 0, PICTURE, tracks=(1,), walks=looked({1: MISS}).growing), ruler)
    assert verdicts.shown[1].person is None


def test_two_in_view_never_share_a_name_even_after_one_has_left():
    verdicts, ruler = Verdicts(DEFAULTS.matching), Ruler()
    verdicts.update(looked({1: SURE, 2: SURE / 2}), ruler)
    assert {track: match.person for track, match in verdicts.shown.items()} == {1: None, 2: "ada"}
    verdicts.update(replace(looked({1: SURE}), walks=looked({2: SURE / 2}).growing), ruler)
    verdicts.update(looked({1: SURE}), ruler)
    assert {track: match.person for track, match in verdicts.shown.items()} == {1: None}


def test_a_pass_that_is_redone_under_a_new_number_does_not_lose_its_name_to_itself():
    verdicts, ruler = Verdicts(DEFAULTS.matching), Ruler()
    verdicts.update(looked({1: SURE / 2}), ruler)
    verdicts.update(looked({2: SURE}), ruler)
    assert verdicts.shown[2].person == "ada"


def test_a_walker_who_turns_is_judged_on_all_their_walks():
    class Pooling(Ruler):
        def match_together(self, walks, settings):
            return [replace(self.match(min(walks, key=lambda w: w.quality), settings), walk=w) for w in walks]

    verdicts, ruler = Verdicts(DEFAULTS.matching), Pooling()
    verdicts.update(Frame(0, 0, PICTURE, tracks=(1,), walks=looked({1: SURE}).growing), ruler)
    for _ in range(3):
        verdicts.update(looked({1: MISS}), ruler)
    assert (verdicts.shown[1].person, verdicts.shown[1].walk.quality) == ("ada", MISS)


def test_a_walker_in_view_follows_a_change_of_gallery():
    verdicts = Verdicts(DEFAULTS.matching)
    verdicts.update(looked({1: SURE}), Ruler("ada"))
    verdicts.update(looked({}, tracks=(1,)), Ruler("Ada L."))
    assert verdicts.shown[1].person == "Ada L."
