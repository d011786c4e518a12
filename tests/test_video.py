"""However a video was saved, it gives the clean file's frames."""

import socket
import struct
from fractions import Fraction
from itertools import pairwise

import av
import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from video_files import SIZE, add_sound, pattern, save

from gaitpipe.config import DEFAULTS, changed
from gaitpipe.errors import InputError
from gaitpipe.sources.clock import Clock, Thinner
from gaitpipe.sources.pictures import PictureMaker, picture_from_bgr, to_bgr
from gaitpipe.sources.video import read_video

CLEAN = [pattern(n) for n in range(12)]
LONG = [pattern(n) for n in range(200)]


def read(path, **settings):
    return list(read_video(path, changed(DEFAULTS, "input", **settings)))


def difference(picture, image):
    return np.abs(to_bgr(picture).astype(int) - image).mean()


def assert_clean(frames, images=CLEAN, within=5):
    assert [frame.index for frame in frames] == list(range(len(images)))
    assert [frame.seconds for frame in frames] == pytest.approx(np.arange(len(images)) / 25, abs=0.002)
    assert max(difference(frame.picture, image) for frame, image in zip(frames, images, strict=True)) < within
    assert not any(frame.warnings for frame in frames)
    assert all(
        plane.flags.c_contiguous for frame in frames for plane in (frame.picture.luma, *(frame.picture.chroma or ()))
    )


WAYS = {
    "plain.mp4": {},
    "Zoë 歩く (1).MP4": {},
    "http:12:30 100%d.mkv": {},
    "no-timestamps.h264": {},
    "late.ts": {"ticks": range(90000, 90012)},
    "late.mkv": {"ticks": range(500, 512)},
    "reordered.avi": {},
    "ten-bit.mkv": {"pix_fmt": "yuv420p10le"},
    "444.mp4": {"pix_fmt": "yuv444p"},
    "full-range.mp4": {"color_range": 2},
    "full-range.mkv": {"codec": "ffv1", "color_range": 2},
    "full-range-ten-bit.mkv": {"pix_fmt": "yuv422p10le", "color_range": 2},
    "motion-jpeg.avi": {"codec": "mjpeg", "pix_fmt": "yuvj422p"},
    "uncompressed.avi": {"codec": "rawvideo", "pix_fmt": "bgr24"},
    "sound-first.mp4": {"prepare": add_sound},
    "sound-first.mkv": {"prepare": add_sound},
}


@pytest.mark.parametrize("name", WAYS)
def test_each_way_of_saving_gives_the_clean_frames(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert_clean(read(save(name, **WAYS[name])))


@pytest.mark.parametrize("name", ["a.avi", "a.mkv", "a.mp4"])
def test_a_title_that_is_not_utf_8(name, tmp_path):
    def add_title(container):
        container.metadata["title"] = "Zoe's cafe"

    path = save(tmp_path / name, prepare=add_title)
    before, after = path.read_bytes().split(b"Zoe's cafe")
    path.write_bytes(before + "Zoë's café".encode("latin-1") + after)
    assert_clean(read(path))


def test_palette_video(tmp_path):
    assert_clean(read(save(tmp_path / "a.mov", codec="png", pix_fmt="pal8")), within=8)


def test_grey_video_has_no_chroma(tmp_path):
    greys = [cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR) for image in CLEAN]
    for pix_fmt in ("gray", "gray16le"):
        frames = read(save(tmp_path / f"{pix_fmt}.mkv", greys, "ffv1", pix_fmt))
        assert_clean(frames, greys, within=2)
        assert frames[0].picture.chroma is None


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("mirrored", [False, True])
def test_rotation_flags_and_regions(turns, mirrored, tmp_path):
    stored = [np.rot90(image[:, ::-1] if mirrored else image, -turns) for image in CLEAN]
    path = save(tmp_path / "a.mp4", stored, display=(90 * turns, mirrored))
    assert_clean(read(path))
    frames = read(path, region_xywh=(10, 4, 40, 500))
    assert_clean(frames, [image[4:, 10:50] for image in CLEAN])
    assert (frames[0].picture.full_size, frames[0].picture.source_xyxy) == (SIZE, (10, 4, 50, 64))


def test_non_square_pixels(tmp_path):
    squeezed = [pattern(n, (72, 64)) for n in range(12)]
    assert_clean(read(save(tmp_path / "a.mp4", squeezed, sample_aspect_ratio=Fraction(4, 3))))


def test_odd_sizes_lose_the_last_row_and_column(tmp_path):
    padded = [np.pad(image, ((0, 1), (0, 1), (0, 0)), "edge") for image in CLEAN]
    assert_clean(read(save(tmp_path / "a.mkv", padded, pix_fmt="yuv444p")))


def test_interlaced_video_has_no_comb(tmp_path):
    woven = [np.where(np.arange(64)[:, None, None] % 2, pattern(n + 8), pattern(n)) for n in range(12)]
    path = save(tmp_path / "a.ts", woven, options={"crf": "5", "x264-params": "tff=1"})
    assert difference(picture_from_bgr(woven[0]), CLEAN[0]) > 5
    assert_clean(read(path))


def test_a_size_that_changes_midway(tmp_path):
    first = save(tmp_path / "a.h264", CLEAN[:6]).read_bytes()
    second = save(tmp_path / "b.h264", [pattern(n, (192, 128)) for n in range(6, 12)]).read_bytes()
    (tmp_path / "c.h264").write_bytes(first + second)
    assert_clean(read(tmp_path / "c.h264"))


def test_a_change_of_shape_does_not_stretch_people():
    make = PictureMaker()
    make(av.VideoFrame.from_ndarray(CLEAN[0], "bgr24"))
    picture = make(av.VideoFrame.from_ndarray(np.full((128, 96, 3), 255, np.uint8), "bgr24"))
    assert picture.luma.shape == (64, 96)
    assert cv2.boundingRect((picture.luma > 128).view(np.uint8)) == (24, 0, 48, 64)


def test_a_cover_picture_is_passed_over(tmp_path):
    def add_cover(container):
        container.add_attachment("cover.png", "image/png", cv2.imencode(".png", pattern(0, (300, 300)))[1].tobytes())

    assert_clean(read(save(tmp_path / "a.mkv", prepare=add_cover)))


@pytest.mark.parametrize("claimed", [0, 5, 100000])
def test_a_wrong_frame_count_loses_no_frame(claimed, tmp_path):
    data = bytearray(save(tmp_path / "a.avi", codec="mpeg4").read_bytes())
    struct.pack_into("<I", data, data.index(b"avih") + 24, claimed)
    struct.pack_into("<I", data, data.index(b"strh") + 40, claimed)
    (tmp_path / "a.avi").write_bytes(data)
    assert [frame.seconds for frame in read(tmp_path / "a.avi")] == pytest.approx(np.arange(12) / 25)


def test_uneven_timestamps_are_kept(tmp_path):
    ticks = [0, 1, 2, 5, 6, 8, 9, 15, 16, 17, 19, 20]
    assert [frame.seconds * 25 for frame in read(save(tmp_path / "a.mp4", ticks=ticks))] == pytest.approx(ticks)


def test_joined_recordings_run_on(tmp_path):
    (tmp_path / "b.ts").write_bytes(2 * save(tmp_path / "a.ts", LONG[:50]).read_bytes())
    frames = read(tmp_path / "b.ts")
    assert len(frames) >= 98
    assert frames[-1].seconds == pytest.approx(99 / 25, abs=0.09)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.ts"])
def test_a_file_cut_short_gives_what_decodes_and_says_so(name, tmp_path):
    path = save(tmp_path / name, LONG, container={"movflags": "+faststart"} if "mp4" in name else {})
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    frames = read(path)
    assert 80 < len(frames) < 170
    assert difference(frames[70].picture, LONG[70]) < 5
    assert "cut short" in frames[-1].warnings[0]


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.ts", "a.h264"])
@pytest.mark.parametrize("start", [1.0, 6.2])
def test_start_and_end(name, start, tmp_path):
    frames = read(save(tmp_path / name, LONG), start_seconds=start, end_seconds=start + 0.99)
    first = round(start * 25)
    assert [frame.index for frame in frames] == list(range(first, first + 25))
    assert frames[0].seconds == pytest.approx(start)
    assert difference(frames[0].picture, LONG[first]) < 3
    assert frames[-1].warnings == ()


@pytest.mark.parametrize(
    ("settings", "words"), [({"start_seconds": 9}, "ends at 0.4 s"), ({"region_xywh": (90, 0, 50, 50)}, "96 × 64")]
)
def test_asking_for_what_is_not_there(settings, words, tmp_path):
    with pytest.raises(InputError, match=words):
        read(save(tmp_path / "a.mp4"), **settings)


@pytest.mark.parametrize(("fps", "stride"), [(30, 1), (40, 1), (50, 2), (60, 2), (120, 3)])
def test_fast_footage_is_thinned_evenly(fps, stride, tmp_path):
    frames = read(save(tmp_path / "a.mkv", LONG[:60], fps=fps))
    assert [frame.index for frame in frames] == [*range(0, 59, stride), 59]


@pytest.mark.parametrize(
    ("size", "working"),
    [((720, 576), (720, 576)), ((1280, 720), (640, 360)), ((1920, 1080), (960, 540)), ((2160, 3840), (540, 960))],
)
def test_working_size(size, working):
    image = pattern(0, size)
    for picture in (picture_from_bgr(image), PictureMaker(DEFAULTS)(av.VideoFrame.from_ndarray(image, "bgr24"))):
        assert (picture.luma.shape[::-1], picture.full_size) == (working, size)
        assert difference(picture, pattern(0, working)) < 3


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "empty"),
        (b"<!DOCTYPE html><title>Sign in</title>", "web page"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        (b"\0\0\0\x18ftypisom\0\0\2\0isomiso2\0\0\0\0mdat" + bytes(999), "index"),
        (b"a shopping list\n" * 99, "not a video"),
    ],
)
def test_a_file_with_no_video_names_the_cause(content, words, tmp_path):
    (tmp_path / "a.mp4").write_bytes(content)
    with pytest.raises(InputError, match=words):
        read(tmp_path / "a.mp4")


def test_sound_alone_is_named(tmp_path):
    with av.open(str(tmp_path / "a.mp4"), "w") as container:
        add_sound(container)()
    with pytest.raises(InputError, match="sound but no video"):
        read(tmp_path / "a.mp4")


PLAYLISTS = {
    "a.m3u8": "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{target}\n#EXT-X-ENDLIST\n",
    "a.ffconcat": "ffconcat version 1.0\nfile '{target}'\n",
    "a.mpd": '<MPD profiles="urn:mpeg:dash:profile:isoff-on-demand:2011" type="static"><Period><AdaptationSet '
    'mimeType="video/mp4"><Representation id="1"><BaseURL>{target}</BaseURL></Representation>'
    "</AdaptationSet></Period></MPD>",
}


@pytest.mark.parametrize("name", PLAYLISTS)
def test_a_playlist_causes_no_request(name, tmp_path):
    save(tmp_path / "beside.ts")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/a.ts"
        for path in (tmp_path / name, tmp_path / "disguised.mp4"):
            for target in (address, "beside.ts"):
                path.write_text(PLAYLISTS[name].format(target=target))
                with pytest.raises(InputError, match="playlist"):
                    read(path)
        with pytest.raises(InputError, match="no such file"):
            read(address)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


@given(st.lists(st.none() | st.integers(-(10**7), 10**7) | st.integers(0, 9), min_size=1))
def test_time_starts_at_zero_and_always_increases(stamps):
    clock = Clock(0.001, 0.04)
    times = [clock.time(stamp) for stamp in stamps]
    assert times[0] == pytest.approx(0, abs=1e-6)
    assert all(a < b for a, b in pairwise(times))


def test_one_repeated_timestamp_shifts_nothing():
    clock = Clock(0.04, 0.04)
    assert [clock.time(stamp) for stamp in (7, 8, 8, 10, 11)][-2:] == pytest.approx([0.12, 0.16])


@given(st.floats(5, 500))
def test_thinning_keeps_between_half_and_all_of_the_limit(fps):
    thinner = Thinner(40)
    kept = sum(thinner.takes(n / fps) for n in range(int(10 * fps))) / 10
    assert min(fps, 20) - 0.2 <= kept <= 42
