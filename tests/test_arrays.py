"""Frames and masks from memory, from OpenGait's pickles and from a video of silhouettes."""

import os
import pickle
import tempfile
from functools import cache
from itertools import count, islice
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from readers import read_walks
from video_files import pattern, save

from gaitpipe.config import DEFAULTS, changed
from gaitpipe.errors import GaitpipeError, InputError
from gaitpipe.pipeline import process
from gaitpipe.simulation.scenes import Scene
from gaitpipe.simulation.walkers import passing
from gaitpipe.sources.inputs import Input, from_arrays, read_frames
from gaitpipe.sources.pickles import read_pickle
from gaitpipe.sources.pictures import picture_from_bgr
from gaitpipe.sources.video import read_video

FRAMES = [pattern(number) for number in range(6)]
WALKER = passing(1, distance=4.5)


@cache
def masks():
    """One pass as 0 and 1, with empty frames before it."""
    return np.array([exposure.truth for exposure in Scene((WALKER,)).exposures()], np.uint8)


def cropped():
    """The whole figures as data sets store them: 64 × 64, at full height and centred."""
    for mask in masks():
        x, y, width, height = cv2.boundingRect(mask)
        if 0 < x < mask.shape[1] - width:
            square = np.pad(mask[y : y + height], ((0, 0), (height, height)))[:, x + (width + height) // 2 :]
            yield cv2.resize(255 * square[:, :height], (64, 64), interpolation=cv2.INTER_AREA)


def lumas(item, settings=DEFAULTS):
    return np.array([frame.picture.luma for frame in read_frames(item, settings)])


@pytest.mark.parametrize(
    "form",
    [
        list,
        iter,
        np.array,
        lambda frames: np.array(frames) / 255,
        lambda frames: np.array(frames, np.int64),
        lambda frames: (cv2.cvtColor(frame, cv2.COLOR_BGR2BGRA) for frame in frames),
        lambda frames: np.array(frames)[..., ::-1].copy()[..., ::-1],
    ],
)
def test_frames_in_any_usual_form(form):
    item = from_arrays(form(FRAMES))
    assert item.kind == "footage"
    assert np.array_equal(lumas(item), [picture_from_bgr(frame).luma for frame in FRAMES])


@pytest.mark.parametrize(
    "form",
    [
        lambda mask: mask,
        lambda mask: mask > 0,
        lambda mask: 255 * mask,
        lambda mask: mask.astype(np.int64)[..., None],
        lambda mask: np.where(mask, 0.97, 0.01),
        lambda mask: np.dstack([255 * mask] * 3),
    ],
)
@pytest.mark.parametrize("container", [list, iter])
def test_masks_in_any_usual_form(form, container):
    item = from_arrays(container(map(form, masks()[::4])))
    assert item.kind == "silhouettes" and np.array_equal(lumas(item), 255 * masks()[::4])


def test_an_endless_generator_streams_and_may_reuse_its_buffer():
    asked = []

    def camera():
        buffer = 0 * FRAMES[0]
        for number in count():
            asked.append(number)
            yield buffer
            buffer[:] = pattern(number)

    item = from_arrays(camera(), fps=10)
    first, second, *_, last = islice(read_frames(item), 30)
    assert (last.seconds, len(asked), item.seconds) == (2.9, 30, None)
    assert first.picture.luma.max() == 16 < second.picture.luma.max()
    with pytest.raises(InputError, match="has been read"):
        read_frames(item)
    assert len(lumas(from_arrays(camera(), fps=10), changed(DEFAULTS, "input", start_seconds=1, end_seconds=2))) == 10


def test_arrays_can_be_given_to_the_stages():
    assert sum(len(frame.walks) for frame in process(from_arrays(masks()), masks=True)) == 1


def test_arrays_are_known_by_their_content():
    assert from_arrays(FRAMES).identity() == from_arrays(np.array(FRAMES)).identity()
    assert from_arrays(FRAMES).identity() != from_arrays(FRAMES[::-1]).identity()


@pytest.mark.parametrize(
    ("given", "words"),
    [
        (("door.mp4",), "not str"),
        ((None,), "not NoneType"),
        (([],), "no frames"),
        ((FRAMES[0],), "several frames"),
        ((masks()[0],), "several frames"),
        (([None],), "not NoneType"),
        (([(True, FRAMES[0])],), "not tuple"),
        (([FRAMES[0].T],), r"not \(3, 96, 64\)"),
        ((FRAMES, 0), "frame rate"),
        ((FRAMES, float("nan")), "frame rate"),
    ],
)
def test_mistakes_are_named(given, words):
    with pytest.raises(InputError, match=words):
        from_arrays(*given)


def test_arguments_of_the_wrong_type_are_named(tmp_path):
    video, settings = save(tmp_path / "a.mp4"), tmp_path / "settings.toml"
    settings.write_text("[input]\nend_seconds = 0.1")
    assert len(list(read_video(video, str(settings)))) == 3
    for call in (lambda: read_video(3), lambda: read_video(video, 3), lambda: from_arrays(FRAMES, name=3)):
        with pytest.raises(GaitpipeError):
            list(call())


def test_silhouettes_give_one_walk_from_memory_a_pickle_or_a_video(tmp_path):
    small = np.array(list(cropped()))
    (tmp_path / "090.pkl").write_bytes(pickle.dumps(small))
    save(tmp_path / "090.mp4", [np.dstack([mask] * 3) for mask in small], options={"crf": "23"})
    [reference] = read_walks(from_arrays(small))
    assert reference.stride_seconds == pytest.approx(WALKER.stride_seconds, rel=0.05)
    for name, tolerance in (("090.pkl", 0), ("090.mp4", 0.05)):
        [walk] = read_walks(Input(name, tmp_path / name, "silhouettes"))
        assert np.abs(walk.gei.astype(int) - reference.gei).sum() <= tolerance * reference.gei.sum()
    assert "say --as silhouettes" in list(read_video(tmp_path / "090.mp4"))[-1].warnings[0]


def test_footage_is_not_taken_for_silhouettes(tmp_path):
    with pytest.raises(InputError, match="leave out --as silhouettes"):
        lumas(Input("a.mp4", save(tmp_path / "a.mp4"), "silhouettes"))


def unpickled(data):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "a.pkl")).write_bytes(data)
        return read_pickle(path)


@given(
    arrays(st.sampled_from(["u1", "?", ">u2", "<f4"]), (2, 16, 17), elements=st.integers(0, 1)),
    st.integers(0, 5),
    st.sampled_from("CF"),
)
def test_every_pickle_of_an_array_is_read(array, protocol, order):
    data = pickle.dumps(array.copy(order), protocol)
    assert np.array_equal(unpickled(data), array)
    if protocol < 4:  # as NumPy 1 names its functions
        assert np.array_equal(unpickled(data.replace(b"numpy._core", b"numpy.core")), array)


class Asks:
    def __init__(self, *call):
        self.call = call

    def __reduce__(self):
        return self.call


def test_nothing_but_an_array_of_silhouettes_is_read(tmp_path):
    assert unpickled(pickle.dumps(Asks(np.ndarray, ((1, 16, 16), "uint8", bytearray(256))), 4)).shape == (1, 16, 16)
    others = [
        Asks(os.mkdir, (str(tmp_path / "made"),)),
        Asks(np.ndarray, ((1, 16, 16), "O", bytearray(2048))),
        Asks(np.ndarray, ((1, 16, 16), "uint8", Asks(bytearray, (256,)))),
        np.zeros((1, 16, 16), object),
        np.zeros((30, 17, 3)),
        {"frames": 1},
    ]
    for data in [*map(pickle.dumps, others), b"", pickle.dumps(np.zeros((1, 16, 16)))[:-40]]:
        with pytest.raises(InputError):
            unpickled(data)
    assert not (tmp_path / "made").exists()
