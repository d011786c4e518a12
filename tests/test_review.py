"""A review's decisions: what they do to the groups and the gallery, and that none is lost or outlives a person."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from galleries import walk_of
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from gaitpipe.config import DEFAULTS
from gaitpipe.datasets.records import Origin
from gaitpipe.errors import GalleryError
from gaitpipe.gallery.store import Gallery
from gaitpipe.matching.grouping import Grouper
from gaitpipe.records import Candidate, Match
from gaitpipe.web.review.commands import Deny, Discard, Forget, Move, Name, Restore, Save, Undo
from gaitpipe.web.review.messages import group_message, state_message
from gaitpipe.web.review.pictures import clearest_box
from gaitpipe.web.review.places import FoundWalk, Places
from gaitpipe.web.review.session import ReviewSession

PEOPLE = [1, 1, 1, 2, 2, 1, 3]  # who walked each walk
NUMBERS = [1, 1, 1, 2, 2, 3, 4]  # how they were grouped
STARTS = [0, 10, 20, 30, 40, 50, 31]  # the last was in view with the fourth
NAME = "Quetzalcoatl"


@pytest.fixture(autouse=True, scope="module")
def grouped_as_given():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Grouper, "groups", lambda self: NUMBERS)
        yield


def path_of(start, top=0.1):
    return tuple((start + n, n / 5, top, n / 5 + 0.2, top + 0.4) for n in range(5))


def opened(folder, reading=0, recording="hall", tops=(0.1,) * 6 + (0.5,)):
    """Another `reading` gives other GEIs of the same passes."""
    origin = Origin("hall.mp4", "", "footage", recording)
    walks = [
        replace(
            walk_of(person, row + 10 * reading),
            track=row + 1,
            start=start,
            end=start + 4.0,
            cycles=4,
            boxes=path_of(start, tops[row]),
        )
        for row, (person, start) in enumerate(zip(PEOPLE, map(float, STARTS), strict=True))
    ]
    return ReviewSession(
        [FoundWalk(walk, origin) for walk in [*walks, walks[0]]], Gallery(folder / "gallery.db"), DEFAULTS
    )


def do(session, kind, **fields):
    session.refresh()
    return session.execute(kind(version=session.version, **fields))[0]


def groups(session):
    session.refresh()
    return {session.titles[key]: rows for key, rows in session.draft.groups.items()}


def enrolled(session):
    return {name: sorted(walk.track - 1 for walk in session.gallery.walks(name)) for name in session.gallery.people()}


def test_groups_are_named_merged_split_and_saved(tmp_path):
    session = opened(tmp_path)
    assert groups(session) == {"Group 1": [0, 1, 2], "Group 2": [3, 4], "Group 3": [5], "Group 4": [6]}
    assert not any(tmp_path.iterdir())
    do(session, Move, walks=(2,))
    assert groups(session)["Group 1.2"] == [2]
    do(session, Name, groups=("found:1",), name=" ada ")
    assert do(session, Name, groups=("found:3",), name="ADA") == "Added 1 walk to ada"
    do(session, Discard, walks=(4,))
    assert groups(session) == {"ada": [0, 1, 5], "Group 1": [2], "Group 2": [3], "Discarded": [4], "Group 4": [6]}
    assert enrolled(session) == {}
    assert state_message(session)["changes"] == [{"from": None, "to": "ada", "count": 3}]
    do(session, Save)
    assert (enrolled(session), state_message(session)["changes"]) == ({"ada": [0, 1, 5]}, [])
    assert session.gallery.walks()[0].source == "hall.mp4"


def test_enrolled_walks_are_corrected_and_that_is_undone_after_a_restart(tmp_path):
    session = opened(tmp_path)
    do(session, Name, groups=("found:1",), name="ada")
    do(session, Save)
    do(session, Name, walks=(1,), name="bo")
    do(session, Discard, walks=(2,))
    do(session, Save)
    assert enrolled(session) == {"ada": [0], "bo": [1]}
    session = opened(tmp_path)
    assert do(session, Undo) == "Undid saving 2 walks"
    assert enrolled(session) == {"ada": [0, 1, 2]}
    assert groups(session)["bo"] == [1]


def test_decisions_follow_a_pass_into_another_reading_but_never_to_another_walker(tmp_path):
    session = opened(tmp_path)
    do(session, Name, walks=(0, 3), name="ada")
    do(session, Discard, walks=(6,))
    assert groups(opened(tmp_path, 1)) == groups(session)
    assert "ada" not in groups(opened(tmp_path, 1, "yard"))
    assert groups(opened(tmp_path, 1, tops=(0.5,) + (0.1,) * 6))["ada"] == [3]  # someone else passed at that time
    do(session := opened(tmp_path, 1), Save)
    assert enrolled(session) == {"ada": [0, 3]}
    session = opened(tmp_path)
    for _ in range(3):
        do(session, Undo)
    assert (enrolled(session), session.marks) == ({}, [])


def test_a_place_that_fits_two_walkers_or_is_damaged_is_nobodys(tmp_path):
    one = opened(tmp_path).walks[0]
    assert Places([one]).row_at(one.place) == 0
    assert Places([one, one._replace(walk=replace(one.walk, track=9))]).row_at(one.place) is None
    assert Places([one]).row_at(one.place[:-3]) is None


def test_a_still_is_cut_where_nobody_else_is_near(tmp_path):
    walk = opened(tmp_path).walks[0].walk
    assert clearest_box(walk, []) == (walk.boxes[2], False)
    assert clearest_box(walk, [walk]) == (walk.boxes[2], True)
    oncoming = replace(walk, boxes=tuple((n, 0.8 - n / 5, 0.1, 1 - n / 5, 0.5) for n in range(5)))
    assert clearest_box(walk, [oncoming]) == (walk.boxes[3], False)


def test_a_walk_is_unlike_the_rest_only_with_its_whole_track(tmp_path, monkeypatch):
    session = opened(tmp_path)
    do(session, Name, walks=(0, 1, 2, 3, 5), name="ada")

    def odd(*fits):
        monkeypatch.setattr(Grouper, "fit", lambda self, rows: fits)
        return [walk["row"] for walk in group_message(session, "person:ada", 9)["walks"] if walk["odd"]]

    assert (odd(1, -1, 1, -2, 1), odd(-1, -1, -1, -1, 1)) == ([3, 1], [])
    session.walks[1] = session.walks[1]._replace(walk=replace(session.walks[1].walk, track=1))
    assert odd(1, -1, 1, -2, 1) == [3]


STEPS = st.one_of(
    st.tuples(
        st.just(Name), st.fixed_dictionaries({"walks": st.tuples(st.integers(0, 6)), "name": st.sampled_from("aAb")})
    ),
    st.tuples(st.sampled_from([Move, Discard]), st.fixed_dictionaries({"walks": st.tuples(*[st.integers(0, 6)] * 2)})),
    st.tuples(st.just(Restore), st.fixed_dictionaries({"walks": st.tuples(st.integers(0, 6))})),
    st.just((Save, {})),
)


@settings(max_examples=15)
@given(st.lists(STEPS, min_size=3, max_size=8))
def test_every_step_survives_a_restart_and_is_undone_exactly(steps):
    with TemporaryDirectory() as folder:
        session, history = opened(Path(folder)), []
        for kind, fields in steps:
            before = groups(session), enrolled(session)
            try:
                do(session, kind, **fields)
            except GalleryError:
                assert (groups(session), enrolled(session)) == before
                continue
            history.append(before)
            assert kind is not Save or not session.draft.unsaved
        reached, session = groups(session), opened(Path(folder))
        assert groups(session) == reached
        for before in reversed(history):
            do(session, Undo)
            assert (groups(session), enrolled(session)) == before


@pytest.mark.parametrize(
    ("kind", "fields", "cause"),
    [
        (Move, {"groups": ("found:4",), "into": "found:2"}, "both are in view at 31.0 s of hall.mp4"),
        (Name, {"walks": (3, 6), "name": "bo"}, "two people"),
        (Name, {"walks": (0,), "name": "Unknown"}, "stranger"),
        (Name, {"walks": (7,), "name": "bo"}, "choose some"),
        (Move, {"walks": (0,), "into": "person:zed"}, "no longer there"),
        (Move, {"walks": (0,), "into": "found:1"}, "already"),
        (Deny, {"group": "found:9", "other": "found:1"}, "no longer there"),
        (Save, {}, "nothing to save"),
        (Undo, {}, "nothing to undo"),
    ],
)
def test_a_mistake_is_refused_and_changes_nothing(tmp_path, kind, fields, cause):
    with pytest.raises(GalleryError, match=cause):
        do(opened(tmp_path), kind, **fields)
    assert not any(tmp_path.iterdir())


def test_discarded_walks_go_back_where_they_were_unless_that_joins_two_people(tmp_path):
    session = opened(tmp_path)
    do(session, Name, groups=("found:2",), name="bo")
    before = groups(session)
    do(session, Discard, walks=(0, 3))
    do(session, Restore, walks=(0, 3))
    assert groups(session) == before
    do(session, Discard, walks=(3,))
    do(session, Name, walks=(6,), name="bo")
    with pytest.raises(GalleryError, match="two people"):
        do(session, Restore, walks=(3,))


def test_saving_does_not_remove_a_person(tmp_path):
    session = opened(tmp_path)
    session.gallery.add("ada", [session.walks[0].walk])
    do(session, Discard, walks=(0,))
    with pytest.raises(GalleryError, match="gallery remove"):
        do(session, Save)


def test_a_command_from_a_page_that_is_behind_is_refused(tmp_path):
    first, second = opened(tmp_path), opened(tmp_path)
    seen = first.version
    do(second, Name, groups=("found:1",), name="ada")
    with pytest.raises(GalleryError, match="another tab or program"):
        first.execute(Name(version=seen, groups=("found:2",), name="ada"))
    assert groups(first) == groups(second)


def test_what_another_command_enrols_or_moves_is_not_taken_back(tmp_path):
    session = opened(tmp_path)
    do(session, Discard, walks=(0,))
    do(session, Name, walks=(1,), name="ada")
    do(session, Save)
    session.gallery.add("chen", [session.walks[0].walk])
    session.gallery.move(*session.gallery.people()["ada"], "bo")
    assert (groups(session)["chen"], groups(session)["bo"], session.draft.unsaved) == ([0], [1], {})
    do(session, Undo)
    assert enrolled(session) == {"bo": [1], "chen": [0]}


@pytest.mark.parametrize("saved", [False, True])
def test_nothing_of_a_review_outlives_a_removal_or_a_rename(tmp_path, saved):
    session = opened(tmp_path)
    do(session, Move, groups=("found:1", "found:3"))
    do(session, Name, walks=(0, 1, 2, 5), name=NAME)
    do(session, Deny, group="found:2", other=f"person:{NAME}")
    do(session, Name, walks=(6,), name="Xochitl")
    if saved:
        do(session, Save)
        session.gallery.rename("Xochitl", "chen")
        assert b"Xochitl" not in session.gallery.path.read_bytes()
    digests = {mark.digest for mark in session.marks if mark.name == NAME}
    session.gallery.remove(NAME.lower())
    kept = session.gallery.path.read_bytes()
    assert not any(trace in kept for trace in (NAME.encode(), *digests))
    assert groups(session) == {
        "Group 1": [0, 1, 2],
        "Group 2": [3, 4],
        "Group 3": [5],
        "chen" if saved else "Xochitl": [6],
    }
    assert [(path.name, path.stat().st_mode & 0o077) for path in tmp_path.iterdir()] == [("gallery.db", 0)]


def test_erased_decisions_leave_no_name_and_what_was_saved(tmp_path):
    session = opened(tmp_path)
    do(session, Name, walks=(0,), name="ada")
    do(session, Save)
    do(session, Name, walks=(3,), name=NAME)
    do(session, Forget)
    assert NAME.encode() not in session.gallery.path.read_bytes()
    assert (enrolled(session), state_message(session)["undo"]) == ({"ada": [0]}, None)


def test_questions_come_by_use_and_never_again_once_answered(tmp_path, monkeypatch):
    def likely_ada(self, rows, matcher):
        return Match(walk_of(1), None, 1.0, 0.5, (Candidate("ada", 1.0, 1, {0: 0.6, 3: 0.2, 5: 0.9, 6: 0.3}[rows[0]]),))

    def asked():
        return [(question.group, question.other) for question in session.questions]

    monkeypatch.setattr(Grouper, "match", likely_ada)
    monkeypatch.setattr(Grouper, "links", lambda self, parts: [(0, 2, 0.99)])
    Gallery(tmp_path / "gallery.db").add("ada", [walk_of(1, 20)])
    session = opened(tmp_path)
    first, third, second, fourth = ((f"found:{number}", "person:ada") for number in (1, 3, 2, 4))
    assert asked() == [first, third, ("found:3", "found:1"), second, fourth]
    guesses = [group["guess"] and group["guess"]["probability"] for group in state_message(session)["groups"]]
    assert guesses == [0.6, None, 0.9, None]
    do(session, Deny, group="found:3", other="found:1")
    do(session, Move, groups=("found:1",), into="person:ada")  # so the third group is not ada's either
    do(session, Deny, group="found:2", other="person:ada")
    assert asked() == [("found:4", "person:ada")]
    do(session, Undo)
    do(session, Move, groups=("found:4",), into="person:ada")  # who was in view with the second
    assert asked() == []


def test_what_was_split_off_is_not_proposed_again(tmp_path, monkeypatch):
    monkeypatch.setattr(Grouper, "links", lambda self, parts: [(0, 1, 0.99)])
    session = opened(tmp_path)
    do(session, Move, walks=(1, 2))
    assert (session.questions, state_message(session)["undo"]) == ([], "grouping 2 walks")


def test_a_walk_that_does_not_fit_comes_first_and_the_timeline_has_the_others(tmp_path):
    session = opened(tmp_path)
    do(session, Name, walks=(0, 1, 2, 4, 5), name="ada")
    shown = group_message(session, "person:ada", 2)
    assert [(walk["row"], walk["odd"]) for walk in shown["walks"]] == [(4, True), (0, False)]
    (timeline,) = shown["timelines"]
    assert (timeline["seconds"], len(timeline["own"]), timeline["others"]) == (54, 5, [(30, 34), (31, 35)])
