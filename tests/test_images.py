"""Silhouettes and GEIs in every usual encoding, and folders of numbered images."""

import cv2
import numpy as np
import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st
from video_files import pattern, save

from gaitpipe.config import DEFAULTS, changed
from gaitpipe.errors import InputError
from gaitpipe.simulation.geis import simulate_gei
from gaitpipe.simulation.people import Person
from gaitpipe.sources.images import align_gei, read_gei, read_image, read_mask, recognise
from gaitpipe.sources.pictures import picture_from_bgr
from gaitpipe.sources.sequences import number_frames, read_sequence
from gaitpipe.sources.video import read_video

GEI = align_gei(simulate_gei(Person.seeded(1)).astype(np.float32))
MASK = np.pad((GEI > 127).astype(np.uint8) * 255, ((9, 20), (40, 51)))


def saved(path, image):
    path.write_bytes(cv2.imencode(path.suffix, image)[1].tobytes())
    return path


MASKS = {
    "plain.png": MASK,
    "ones.png": MASK // 255,
    "labels.png": MASK // 255 * (1 + np.arange(len(MASK), dtype=np.uint8)[:, None] // 20),
    "16-bit.png": MASK.astype(np.uint16) * 257,
    "16-bit ones.png": MASK.astype(np.uint16) // 255,
    "float.tif": MASK.astype(np.float32) / 255,
    "alpha.png": np.dstack([pattern(0, MASK.shape[::-1]), MASK]),
    "opaque.png": np.dstack([MASK, MASK, MASK, np.full_like(MASK, 255)]),
    "red.bmp": np.dstack([0 * MASK, 0 * MASK, MASK // 2]),
    "影.JPG": MASK,
    "plain.pgm": MASK,
    "on white.png": ~MASK,
}


@pytest.mark.parametrize("name", MASKS)
def test_a_mask_in_any_encoding(name, tmp_path):
    path = saved(tmp_path / name, MASKS[name])
    assert np.array_equal(read_mask(path), MASK)
    assert recognise(path) == ("unclear" if name in ("labels.png", "on white.png") else "silhouettes")


def test_an_empty_transparent_mask_is_empty(tmp_path):
    assert not read_mask(saved(tmp_path / "a.png", np.dstack([MASK, MASK, MASK, 0 * MASK]))).any()


@pytest.mark.parametrize("margins", [((0, 0), (0, 0)), ((30, 82), (100, 52))])
def test_a_gei_of_our_own_height_is_not_resampled(margins, tmp_path):
    assert np.array_equal(read_gei(saved(tmp_path / "a.png", np.pad(GEI, margins))), GEI)


@pytest.mark.parametrize("height", [64, 100, 240, 640])
@pytest.mark.parametrize("suffix", [".png", ".jpg"])
@pytest.mark.parametrize("margin", [0, 13])
def test_a_gei_of_any_size_and_margin(height, suffix, margin, tmp_path):
    square = cv2.resize(np.pad(GEI, ((0, 0), (20, 20))), (height, height), interpolation=cv2.INTER_AREA)
    path = saved(tmp_path / f"a{suffix}", np.pad(square, ((margin, 2 * margin), (3 * margin, 0))))
    assert np.abs(read_gei(path).astype(int) - GEI).sum() < 0.07 * GEI.sum()
    assert recognise(path) == "gei"


@pytest.mark.parametrize(
    ("image", "words"), [(0 * GEI, "blank"), (~GEI, "bright figure on black"), (GEI[::16, ::16], "pixels high")]
)
def test_what_is_no_gei_is_refused(image, words, tmp_path):
    with pytest.raises(InputError, match=words):
        read_gei(saved(tmp_path / "a.png", image))


def test_frames_are_upright(tmp_path):
    exif = PIL.Image.Exif()
    exif[0x0112] = 6  # turn clockwise
    PIL.Image.fromarray(np.rot90(pattern(0)[..., ::-1])).save(tmp_path / "a.png", exif=exif)
    assert np.array_equal(read_image(tmp_path / "a.png"), pattern(0))


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
@pytest.mark.parametrize(("suffix", "channels"), [(".png", 0), (".png", slice(3)), (".tif", 0), (".tif", slice(3))])
def test_any_depth_in_sixteen_bits_gives_the_same_frames(bits, suffix, channels, tmp_path):
    images = [pattern(0)[..., channels] // dimming for dimming in (9, 1, 1)]  # the first is no guide to white
    for number, image in enumerate(images):
        saved(tmp_path / f"{number}{suffix}", np.rint(image * ((2**bits - 1) / 255)).astype(np.uint16))
    for frame, image in zip(read_sequence(tmp_path), images, strict=True):
        assert np.array_equal(frame.picture.luma, picture_from_bgr(image).luma)


def test_a_heic_picture_is_named_for_what_it_is(tmp_path):
    video = save(tmp_path / "one.mp4", [pattern(0)], "libx265").read_bytes()
    (path := tmp_path / "IMG_0001.HEIC").write_bytes(video[:8] + b"heic" + video[12:])
    with pytest.raises(InputError, match=r"still picture \(HEIC\)"):
        list(read_video(path))
    with pytest.raises(InputError, match=r"HEIC pictures.*JPEG"):
        read_image(path)


@given(st.sets(st.integers(0, 3000), min_size=2), st.sampled_from(["{}.png", "001-nm-090-{:03}.PNG", "f{} (1).jpg"]))
def test_frames_are_ordered_by_their_numbers(numbers, form):
    names = [form.format(number) for number in numbers] + ["background.png"]
    assert number_frames(names) == [(number - min(numbers), form.format(number)) for number in sorted(numbers)]


def test_times_of_day_are_consecutive():
    names = ["10-59-59_960.png", "11-00-00_000.png", "11-00-00_040.png"]
    assert number_frames(reversed(names)) == list(enumerate(names))


def test_two_sequences_in_a_folder_are_refused():
    with pytest.raises(InputError, match="several sequences"):
        number_frames([f"{name}{n}.png" for name in ("ada", "bo") for n in range(9)])


def test_gaps_in_the_numbers_are_gaps_in_time(tmp_path):
    for number in (8, 9, 10, 11, 15):
        saved(tmp_path / f"{number}.png", MASK // 255)
    (tmp_path / "12.png").write_text("damaged")
    (tmp_path / "._13.png").write_text("a resource fork")
    frames = list(read_sequence(tmp_path, changed(DEFAULTS, "input", fps=10), masks=True))
    assert [frame.seconds for frame in frames] == pytest.approx([0, 0.1, 0.2, 0.3, 0.7])
    assert np.array_equal(frames[0].picture.luma, MASK)
    assert frames[0].picture.chroma is None
    assert "1 of the images" in frames[-1].warnings[0]


def test_numbers_that_count_milliseconds(tmp_path):
    for number in (1000, 1040, 1081, 1120, 1200):
        saved(tmp_path / f"{number}.png", pattern(0))
    assert [frame.index for frame in read_sequence(tmp_path)] == [0, 1, 2, 3, 5]


def test_frames_keep_the_first_size_and_colour(tmp_path):
    for number, image in enumerate([pattern(0), pattern(1, (200, 131)), pattern(2)[..., 0]]):
        saved(tmp_path / f"{number}.png", image)
    shapes = [(frame.picture.luma.shape, frame.picture.chroma[0].shape) for frame in read_sequence(tmp_path)]
    assert shapes == [((64, 96), (32, 48))] * 3
