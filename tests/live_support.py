"""What the tests of the pages share. Waits end on a condition, and their limit only keeps a failure from hanging."""

import os
import shutil
import socket
import time
from contextlib import contextmanager
from functools import cache

import pytest

from gaitpipe.api.review import read_session
from gaitpipe.config import DEFAULTS
from gaitpipe.gallery.store import Gallery
from gaitpipe.pipeline import process
from gaitpipe.progress import no_progress
from gaitpipe.simulation.samples import sample_folder
from gaitpipe.sources.video import read_video
from gaitpipe.web.live.routes import live_page
from gaitpipe.web.live.session import Session
from gaitpipe.web.review.routes import review_page
from gaitpipe.web.server import PageServer

PATIENCE_SECONDS = 90
ADA, BO = (sample_folder() / "enroll" / name / "side.mp4" for name in ("ada", "bo"))


def until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, "the awaited thing never happened"
        time.sleep(0.01)
    return value


def program(name):
    path = shutil.which(name)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not on the PATH")
    return path


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def serving(source, gallery, settings=DEFAULTS):
    """The live page's server, with its `session`."""
    session = Session(source, gallery, settings)
    with PageServer(live_page(session)) as server:
        server.session = session
        yield server


@cache
def walk_in(path):
    (walk,) = (walk for frame in process(read_video(path)) for walk in frame.walks)
    return walk


def gallery_of(folder, **clips):
    gallery = Gallery(folder / "gallery.db")
    for name, path in clips.items():
        gallery.add(name, [walk_in(path)])
    return gallery


def reviewing(inputs, folder):
    """The review page's server, with the gallery in `folder`."""
    session = read_session(inputs, Gallery(folder / "gallery.db"), DEFAULTS, lambda notice: None, no_progress)
    return PageServer(review_page(session))
