"""Frames that gait does not need are left out, and no walk or pixel is lost by it."""

import threading
import time
from functools import cache
from types import SimpleNamespace

import av
import numpy as np
import pytest
from video_files import pattern, save

from gaitpipe.config import DEFAULTS, changed
from gaitpipe.errors import InputError
from gaitpipe.pipeline import process_input
from gaitpipe.simulation import scenery
from gaitpipe.simulation.camera import Camera
from gaitpipe.simulation.scenes import Scene
from gaitpipe.simulation.walkers import passing
from gaitpipe.sources.inputs import Input
from gaitpipe.sources.overlap import overlapped
from gaitpipe.sources.video import read_video


def x264(parameters, **options):
    return {"options": {"preset": "veryfast", "crf": "20", "x264-params": parameters, **options}}


ENCODINGS = {
    "b-frames.mp4": {"options": {"preset": "veryfast", "crf": "20"}},
    "short-groups.mp4": {"options": {"preset": "ultrafast", "crf": "20", "g": "20"}},
    "long-groups.ts": {"options": {"preset": "ultrafast", "crf": "20", "g": "60"}},
    "mpeg4.avi": {"codec": "mpeg4", "options": {"g": "12"}, "bit_rate": 1_500_000},
    "key-frames.avi": {"codec": "mjpeg", "pix_fmt": "yuvj420p", "options": {}, "bit_rate": 3_000_000},
    "intra-refresh.mp4": x264("intra-refresh=1:keyint=20", tune="zerolatency"),
    "intra-refresh.ts": x264("intra-refresh=1:keyint=20", tune="zerolatency"),
    "open-groups.mkv": x264("open-gop=1:keyint=18:scenecut=0:b-adapt=0"),
    "open-groups.mpg": {"codec": "mpeg2video", "options": {"g": "15", "bf": "2"}, "bit_rate": 1_500_000},
    "open-groups.mov": {
        "codec": "libx265",
        "options": {"preset": "ultrafast", "crf": "20", "x265-params": "log-level=none:keyint=22:pools=none"},
    },
}


@cache
def mostly_empty():
    camera = Camera((240, 180))
    walkers = tuple(passing(n, distance=4, start=start, camera=camera) for n, start in ((1, 8.3), (2, 16.9)))
    return list(Scene(walkers, camera, overlays=(scenery.clock,), seconds=24).images())


@pytest.fixture(scope="module", params=ENCODINGS)
def video(request, tmp_path_factory):
    return save(tmp_path_factory.mktemp("skipping") / request.param, mostly_empty(), **ENCODINGS[request.param])


def test_skipping_keeps_every_walk_and_changes_no_frame(video):
    source = Input(video.name, video, "footage")
    some, every = (list(process_input(source, changed(DEFAULTS, "input", skip_frames=skip))) for skip in (True, False))
    assert len(some) < 0.5 * len(every)
    assert not any(frame.warnings for frame in some)
    for frame in some:
        assert frame.seconds == pytest.approx(every[frame.index].seconds)
        assert np.array_equal(frame.picture.luma, every[frame.index].picture.luma)
    found, expected = ([walk for frame in frames for walk in frame.walks] for frames in (some, every))
    assert len(found) == len(expected) == 2
    for walk, reference in zip(found, expected, strict=True):
        assert walk.start == pytest.approx(reference.start, abs=0.13)
        assert walk.stride_seconds == pytest.approx(reference.stride_seconds, rel=0.02)
        assert np.abs(walk.gei - reference.gei.astype(int)).sum() < 0.08 * reference.gei.sum()


def test_no_jump_or_seek_changes_a_picture(video):
    every = list(read_video(video))
    careless = SimpleNamespace(gap_seconds=0.21, empty=True, shows_nobody_new=lambda a, b: True)
    late = list(read_video(video, changed(DEFAULTS, "input", start_seconds=9.5)))
    assert len(late) == sum(frame.seconds >= 9.5 for frame in every)
    for frame in [*read_video(video, demand=careless), *late]:
        assert not frame.warnings and np.array_equal(frame.picture.luma, every[frame.index].picture.luma)


@pytest.mark.parametrize("name", ["long-groups.ts", "mpeg4.avi"])
def test_a_file_that_flags_every_packet_as_a_key_frame(name, tmp_path):
    with (
        av.open(save(tmp_path / name, [pattern(n) for n in range(90)], **ENCODINGS[name])) as source,
        av.open(path := tmp_path / "flagged.mp4", "w") as copy,
    ):
        stream = copy.add_stream_from_template(source.streams.video[0])
        for packet in filter(lambda packet: packet.size, source.demux(video=0)):
            packet.stream, packet.is_keyframe = stream, True
            copy.mux(packet)
    every = list(read_video(path))
    for frame in read_video(path, demand=SimpleNamespace(gap_seconds=0.085, empty=False)):
        assert np.array_equal(frame.picture.luma, every[frame.index].picture.luma)


def test_frames_are_never_further_apart_than_was_asked(video):
    frames = read_video(video, demand=SimpleNamespace(gap_seconds=0.085, empty=False))
    gaps = np.diff([frame.seconds for frame in frames])
    assert gaps.max() == pytest.approx(0.08) and gaps.mean() > 0.06


@pytest.mark.parametrize("name", ["b-frames.mp4", "short-groups.mp4"])
def test_an_empty_scene_is_not_decoded_in_full(name, tmp_path, monkeypatch):
    path = save(tmp_path / name, [pattern(0)] * 200, **ENCODINGS[name])
    decoded = []
    monkeypatch.setattr("gaitpipe.sources.clock.Clock.time", lambda clock, ticks: decoded.append(ticks) or len(decoded))
    list(read_video(path, demand=SimpleNamespace(gap_seconds=0.21, empty=True, shows_nobody_new=lambda a, b: True)))
    with av.open(str(path)) as container:
        assert 0 < len(decoded) < 0.6 * container.streams.video[0].frames


@pytest.mark.parametrize(("limit", "longest"), [(0, 0.2), (1.05, 1.05), (4.1, 4)])
def test_an_empty_scene_is_jumped_no_further_than_the_setting_allows(limit, longest, tmp_path):
    path = save(tmp_path / "a.mp4", [pattern(0)] * 210, options={"g": "100"})
    empty = SimpleNamespace(gap_seconds=0.21, empty=True, shows_nobody_new=lambda a, b: True)
    frames = read_video(path, changed(DEFAULTS, "input", max_jump_seconds=limit), empty)
    assert 0.75 * longest < np.diff([frame.seconds for frame in frames]).max() <= longest + 1e-6


def test_damage_is_told_to_a_reader_who_stops_before_the_end(tmp_path):
    data = save(tmp_path / "a.ts", [pattern(n) for n in range(200)]).read_bytes()
    (path := tmp_path / "damaged.ts").write_bytes(data[: len(data) // 4] + data[len(data) // 4 + 188 * 20 :])
    [(seconds, warning)] = [(frame.seconds, text) for frame in read_video(path) for text in frame.warnings]
    assert seconds < 5 and "damaged from" in warning


def test_reading_ahead_takes_the_same_frames_whichever_thread_is_slower(video, monkeypatch):
    monkeypatch.setattr("gaitpipe.sources.overlap.MIN_PIXELS", 0)
    source = Input(video.name, video, "footage")
    hurried = list(process_input(source))
    assert [time.sleep(0.001) or frame.index for frame in process_input(source)] == [frame.index for frame in hurried]
    assert sum(len(frame.walks) for frame in hurried) == 2


def test_reading_ahead_passes_errors_on_and_leaves_no_thread():
    closed = []

    def frames():
        try:
            yield from [SimpleNamespace(picture=SimpleNamespace(full_size=(1280, 720)))] * 3
            raise InputError("damaged")
        finally:
            closed.append(True)

    with pytest.raises(InputError, match="damaged"):
        list(overlapped(frames(), lambda: None))
    next(stopped := overlapped(frames(), lambda: None))
    stopped.close()
    assert len(closed) == 2 and not [thread for thread in threading.enumerate() if "gaitpipe-reader" in thread.name]


def test_a_clip_that_plays_too_fast_keeps_its_frames(tmp_path):
    walker = passing(1, distance=4.5, start=5, pace=2.5)
    path = Scene((walker,)).write(tmp_path / "fast.mp4")
    frames = list(process_input(Input(path.name, path, "footage")))
    [walk] = [walk for frame in frames for walk in frame.walks]
    assert walk.stride_seconds == pytest.approx(walker.stride_seconds, rel=0.08)
    assert sum(walk.start <= frame.seconds <= walk.end for frame in frames) > 20 * (walk.end - walk.start)
