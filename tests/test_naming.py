import itertools
import weakref

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from gaitpipe import Frame, Match, Walk, match
from gaitpipe.matching.naming import MAX_WAIT_SECONDS, keep_names_apart, name_walks, overlap
from gaitpipe.records import Candidate, Picture

PICTURE = Picture(np.zeros((2, 2), np.uint8), None, (2, 2), (0, 0, 2, 2))


class Scripted:
    """Reads the answer from the walk itself."""

    def match(self, walk, settings=None):
        return Match(walk, {0: None, 1: "ada", 2: "bo"}[walk.cycles], walk.quality, 1.0, ())


class Pooling(Scripted):
    """Gives a track the answer of its nearest walk."""

    def match_together(self, walks, settings):
        return [replace(self.match(min(walks, key=lambda w: w.quality)), walk=w) for w in walks]


def walk(track, start, end, person=1, distance=0.5):
    return Walk(np.zeros(1), track, start, end, person, quality=distance)


def frames(walks):
    """A frame a second, in which each track is open from its first walk to its last."""
    for now in range(int(max(w.end for w in walks)) + 1):
        begun, unfinished = {w.track for w in walks if w.start <= now}, {w.track for w in walks if w.end > now}
        yield Frame(now, now, PICTURE, tracks=tuple(begun & unfinished), walks=tuple(w for w in walks if w.end == now))


def streamed(stream, matcher=Pooling):
    return [(frame.seconds, answer) for frame in match(stream, matcher()) for answer in frame.matches]


@st.composite
def scenes(draw, longest):
    walks = []
    for track in range(draw(st.integers(1, 4))):
        turns = sorted(draw(st.sets(st.integers(0, longest), min_size=2, max_size=4)))
        for start, end in itertools.pairwise(turns):
            walks.append(walk(track, start, end, draw(st.integers(0, 2)), draw(st.sampled_from([0.1, 0.2, 0.3]))))
    return sorted(walks, key=lambda w: w.end)


@settings(max_examples=200)
@given(scenes(20))
def test_a_stream_is_named_as_a_finished_list_is_and_a_track_gets_one_answer(walks):
    whole = name_walks(walks, Pooling(), None)
    assert [(a.walk, a.person) for _, a in streamed(frames(walks))] == [(a.walk, a.person) for a in whole]
    assert len({(a.walk.track, a.person) for a in whole}) == len({w.track for w in walks})


@given(scenes(20), scenes(20))
def test_answers_do_not_depend_on_what_else_the_recording_holds(first, second):
    later = [replace(w, track=w.track + 10, start=w.start + 20, end=w.end + 20) for w in second]
    apart = [a.person for part in (first, later) for a in name_walks(part, Pooling(), None)]
    assert [a.person for a in name_walks(first + later, Pooling(), None)] == apart


def test_nobody_is_probably_someone_who_is_beside_them():
    sure, likely = (
        Match(walk(1, 0, 4), "ada", 0.3, 0.5, ()),
        Match(walk(2, 1, 5), None, 0.2, 0.1, (Candidate("ada", 0.2, 1, 0.8),)),
    )
    assert likely.label == "probably ada (80%)"
    assert [answer.label for answer in keep_names_apart([likely, sure])] == ["unknown", "ada"]


@settings(max_examples=200)
@given(scenes(150), st.sampled_from([Scripted, Pooling]))
def test_two_in_view_together_never_share_a_name(walks, matcher):
    for answers in (name_walks(walks, matcher(), None), [a for _, a in streamed(frames(walks), matcher)]):
        assert [answer.walk for answer in answers] == walks
        for a, b in itertools.combinations(answers, 2):
            assert not (a.person and a.person == b.person and overlap(a.walk, b.walk))


def test_the_nearer_keeps_the_name_though_they_finish_later():
    (_, first), (_, second) = streamed(frames([walk(1, 0, 4, distance=0.4), walk(2, 2, 7, distance=0.1)]))
    assert (first.person, second.person) == (None, "ada")
    assert "someone else in view" in first.reason


def test_one_who_leaves_as_another_enters_is_in_view_with_them():
    leaving, entering = replace(walk(1, 1, 4), seen=(0, 5)), replace(walk(2, 5.5, 9), seen=(4.5, 10))
    assert [answer.person for answer in keep_names_apart(map(Scripted().match, [leaving, entering]))] == ["ada", None]


def test_walks_in_turn_share_a_name_and_are_answered_as_their_tracks_end():
    answers = streamed(frames([walk(1, 0, 4), walk(1, 4, 8), walk(2, 9, 12)]))
    assert [(seconds, answer.person) for seconds, answer in answers] == [(8, "ada"), (8, "ada"), (12, "ada")]


def test_someone_who_stays_delays_an_answer_only_so_long():
    (seconds, early), (_, late) = streamed(frames([walk(1, 0, 4), walk(2, 0, 200, distance=0.1)]))
    assert (seconds, early.person, late.person) == (5 + MAX_WAIT_SECONDS, "ada", None)


def test_a_stream_that_breaks_off_still_gives_what_was_waiting():
    cut_short = itertools.islice(frames([walk(1, 0, 4), walk(2, 0, 20)]), 6)
    assert [answer.person for _, answer in streamed(cut_short)] == ["ada"]


def test_answered_walks_are_let_go_beside_someone_who_never_leaves():
    held = []

    def passers_by():
        for now in range(1000):
            held.append(weakref.ref((passing := walk(now + 1, now - 1, now)).gei))
            yield Frame(now, now, PICTURE, tracks=(0,), walks=(passing,))

    assert max(sum(ref() is not None for ref in held) for _ in match(passers_by(), Scripted())) < 40
