"""From paths to people, sequences and views."""

from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaitpipe.datasets import layouts
from gaitpipe.datasets.layouts import CASIA_A, CASIA_B, CASIA_C, OU_MVLP, layout_named, recognise_layout
from gaitpipe.errors import InputError, SettingsError


@pytest.mark.parametrize(
    ("layout", "path", "label"),
    [
        (CASIA_B, "DatasetB-1/video/001-nm-01-090.avi", ("001", "nm-01", "090", "nm")),
        (CASIA_B, "silhouettes/001/001/bg-02/000", ("001", "bg-02", "000", "bg")),
        (CASIA_B, "124/cl-01/180.jpg", ("124", "cl-01", "180", "cl")),
        (CASIA_B, "001/001-nm-06-018.png", ("001", "nm-06", "018", "nm")),
        (CASIA_B, "001/nm-01/090/001-nm-01-090.avi.walk1.cycle2.png", ("001", "nm-01", "090", "nm")),
        (CASIA_B, "075/bg-01/036/036.pkl", ("075", "bg-01", "036", "bg")),
        (CASIA_A, "silhouettes/fyc/00_3", ("fyc", "3", "00", "nm")),
        (CASIA_C, "001/fb01", ("001", "fb01", "", "fb")),
        (CASIA_C, "01153fq00.avi", ("153", "fq00", "", "fq")),
        (OU_MVLP, "Silhouette_195-01/00002", ("00002", "01", "195", "nm")),
        (OU_MVLP, "GEI/000-00/10307.png", ("10307", "00", "000", "nm")),
        (OU_MVLP, "00001/00/270/270.pkl", ("00001", "00", "270", "nm")),
        (layouts.SEQUENCES_AND_VIEWS, "ada/monday/side.mp4", ("ada", "monday", "side", "all")),
        (layouts.SEQUENCES_AND_VIEWS, "ada/door/090/090.pkl", ("ada", "door", "090", "all")),
        (layouts.VIEWS_AND_SEQUENCES, "ada/cam2/1.mp4.walk2.png", ("ada", "1", "cam2", "all")),
        (layouts.PEOPLE, "Sam Jr./monday/00001.mp4", ("Sam Jr.", "monday/00001", "", "all")),
    ],
)
def test_a_path_shows_its_layout_and_gives_its_label(layout, path, label):
    assert recognise_layout([path]) is layout and layout.label(path) == label


def tree(*levels):
    return ["/".join(parts) for parts in product(*map(str.split, levels))]


@pytest.mark.parametrize(
    ("paths", "layout"),
    [
        (tree("001 002", "a b", "000 045 090"), layouts.SEQUENCES_AND_VIEWS),
        (tree("ada bo", "mon tue", "door.mp4 stairs.mp4"), layouts.SEQUENCES_AND_VIEWS),
        (tree("ada bo", "mon tue", "00001.mp4 00002.mp4"), layouts.PEOPLE),
        (tree("ada bo", "mon tue", "take1.mp4 take2.mp4"), layouts.PEOPLE),
        (tree("ada bo", "mon tue", "0.png 1.png 2.png"), layouts.PEOPLE),
        (tree("089 090 091", "a.mp4"), layouts.PEOPLE),
        (tree("010 020 030", "a.mp4"), layouts.PEOPLE),
        (tree("Cam Cameron", "a.mp4"), layouts.PEOPLE),
        ([], layouts.PEOPLE),
    ],
)
def test_only_names_that_can_be_views_are_taken_for_them(paths, layout):
    assert recognise_layout(paths) is layout


@pytest.mark.parametrize("views", ["000 018 036", "front side", "cam1 cam2", "Masks_000-00 Masks_090-00"])
def test_people_who_look_like_views_are_refused(views):
    with pytest.raises(InputError, match=r"look like views.*--layout"):
        recognise_layout(tree(views, "ada bo", "1.mp4"))


def test_ou_mvlp_has_its_published_halves():
    training = [number for number in range(1, 10308) if OU_MVLP.trains_on(f"{number:05d}")]
    assert (len(training), training[0], training[-1], len(OU_MVLP.views)) == (5153, 1, 10305, 14)


names = st.text("ab01 é", min_size=1, max_size=5)


@given(names, names, names, st.sampled_from(["", ".avi", ".avi.walk2.png"]))
def test_a_pattern_gives_back_what_filled_it(person, sequence, view, suffix):
    for pattern in ("{person}-{sequence}-{view}", "{view}/S{person}_{sequence}"):
        path = "top/" + pattern.format(person=person, sequence=sequence, view=view) + suffix
        assert layout_named(pattern).label(path)[:3] == (person, sequence, view)


def test_patterns_and_their_mistakes():
    assert layout_named("S<person>_cam<view>.*").label("x/S7_cam2.take3.mov")[:3] == ("7", "", "2")
    assert layout_named("{view}/{person}.avi").label("090/001.avi")[:3] == ("001", "", "090")
    assert layout_named("casia-b").label("ada-day-1-side.mp4")[:3] == ("ada", "day-1", "side")
    assert layout_named("casia-b").label("a-..-b.avi") is CASIA_B.label("001-nm-01-091.avi") is None
    for pattern in ("{person}-{person}", "{view}", "{person}-{angle}"):
        with pytest.raises(SettingsError):
            layout_named(pattern)
