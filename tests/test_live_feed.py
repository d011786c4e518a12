"""The feed that drops, times out and reconnects."""

import threading
from contextlib import closing
from itertools import count, islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from live_support import until

from gaitpipe.config import DEFAULTS, changed
from gaitpipe.errors import InputError
from gaitpipe.sources.live import LiveFrame
from gaitpipe.sources.pictures import picture_from_bgr
from gaitpipe.web.live.feed import Feed
from gaitpipe.web.live.newest import Newest
from gaitpipe.web.live.sources import Source

GREY = np.full((48, 64, 3), 128, np.uint8)
IMPATIENT = changed(DEFAULTS, "live", stall_seconds=0.3)


def shot(seconds):
    return LiveFrame(seconds, lambda settings: picture_from_bgr(GREY, settings))


def steady(stop):
    for number in count():
        yield shot(number / 25)
        if stop.wait(0.002):
            return


def feed_of(connect, settings=DEFAULTS, patient=False, kind="stream"):
    statuses = []
    return Feed(Source(kind, "door", connect), settings, statuses.append, patient=patient), statuses


def frames_of(feed):
    with closing(feed.runs()) as runs:
        for run in runs:
            yield from run


@given(st.lists(st.booleans()))
def test_every_item_is_taken_or_counted_and_the_newest_is_taken(puts):
    slot, latest, taken = Newest(), None, 0
    for number, put in enumerate([*puts, False]):
        if put:
            slot.put(latest := number)
        else:
            assert slot.take(0) == latest
            taken, latest = taken + (latest is not None), None
    assert taken + slot.dropped == sum(puts)


def test_a_slow_consumer_gets_the_newest_frame_and_a_count_of_the_rest():
    busy, sent = threading.Event(), threading.Event()

    def connect(stop):
        yield shot(0)
        busy.wait()
        yield from (shot(number / 25) for number in range(1, 101))
        sent.set()

    feed, _ = feed_of(connect, kind="file")
    frames = frames_of(feed)
    assert next(frames).index == 0
    busy.set()
    sent.wait()
    assert [(frame.index, frame.seconds) for frame in frames] == [(100, 4.0)]
    assert feed.dropped == 99


@pytest.mark.parametrize(("fault", "reason"), [("stall", "door sent nothing for 0.3 seconds"), ("drop", "gone")])
def test_a_source_that_fails_is_reported_and_reconnected(fault, reason):
    connections = count()

    def connect(stop):
        yield shot(500)
        if next(connections) == 0 and fault == "drop":
            raise InputError("gone")
        stop.wait()

    feed, statuses = feed_of(connect, IMPATIENT if fault == "stall" else DEFAULTS)
    with closing(frames_of(feed)) as frames:
        first, second = islice(frames, 2)
    assert [status[1:] for status in statuses] == [("playing", None), ("lost", reason), ("playing", None)]
    assert 0 <= first.seconds < second.seconds < 500


def test_a_source_that_never_worked_is_an_error_unless_the_feed_is_patient():
    attempts = count()

    def connect(stop):
        if next(attempts) < 2:
            raise InputError("refused")
        yield from steady(stop)

    with pytest.raises(InputError, match="refused"):
        next(frames_of(feed_of(connect)[0]))
    feed, statuses = feed_of(connect, patient=True)
    with closing(frames_of(feed)) as frames:
        next(frames)
    assert [status.state for status in statuses] == ["lost", "playing"]


def test_a_camera_that_is_slow_to_open_is_opened_once():
    opened = []

    def connect(stop):
        opened.append(True)
        stop.wait(0.5)
        yield from steady(stop)

    feed, statuses = feed_of(connect, changed(DEFAULTS, "live", stall_seconds=0.05), kind="camera")
    with closing(frames_of(feed)) as frames:
        next(frames)
    assert (len(opened), [status.state for status in statuses]) == (1, ["playing"])


def test_each_chosen_camera_is_prepared_once_by_the_thread_that_waits():
    prepared = []

    def camera(name):
        return Source("camera", name, steady, prepare=lambda: prepared.append((name, threading.current_thread())))

    feed = Feed(camera("first"), DEFAULTS, lambda status: None, patient=True)
    (chooser := threading.Thread(target=feed.choose, args=(camera("second"),))).start()
    chooser.join()
    feed.prepare()
    feed.prepare()
    assert prepared == [("first", threading.main_thread()), ("second", threading.main_thread())]


def test_relearning_keeps_the_connection_and_choosing_closes_it():
    events = []

    def connect(stop):
        events.append("open")
        try:
            yield from steady(stop)
        finally:
            events.append("close")

    feed, statuses = feed_of(connect, patient=True)
    with closing(feed.runs()) as runs:
        next(run := next(runs))
        feed.relearn()
        assert list(run) == []
        next(run := next(runs))
        assert events == ["open"]
        feed.choose(Source("stream", "hall", steady))
        assert list(run) == []
        next(run := next(runs))
        until(lambda: events == ["open", "close"])
        feed.stop()
        assert list(run) == list(runs) == []
    assert [status[:2] for status in statuses] == [("door", "playing"), ("hall", "connecting"), ("hall", "playing")]
