"""The cache of walks, and the version that says when stored walks are out of date."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
import pytest
from worker_tasks import run_here

from gaitpipe.config import DEFAULTS, changed
from gaitpipe.datasets.cache import open_cache
from gaitpipe.datasets.inputs import find_inputs
from gaitpipe.datasets.records import WALKS_VERSION
from gaitpipe.packing import pack_walk
from gaitpipe.runner import workers
from gaitpipe.runner.reading import read_inputs
from gaitpipe.simulation.samples import sample_folder

CLIPS = [sample_folder() / "identify" / name for name in ("ada-side.mp4", "bo-diagonal.mp4", "chen-front.mp4")]
REFERENCE = Path(__file__).with_name(f"geis-of-version-{WALKS_VERSION}.png")
MAX_DIFFERENCE = 0.25  # mean grey levels, for rounding on other processors


@pytest.fixture(autouse=True)
def in_this_process(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(workers.Pool, "run", run_here)


def read(folder, settings=DEFAULTS):
    with open_cache(Path("cache"), settings) as cache:
        return list(read_inputs(list(find_inputs([folder])), settings, cache=cache))


def put(folder, clip=CLIPS[0]):
    Path(folder).mkdir(exist_ok=True)
    shutil.copy(clip, f"{folder}/a.mp4")


def test_walks_serve_until_the_input_or_a_setting_changes_or_they_are_damaged():
    put("set")
    [first], [second] = read("set"), read("set", changed(DEFAULTS, "batch", jobs=1))
    assert (first.cached, second.cached) == (False, True) and pack_walk(first.walks[0]) == pack_walk(second.walks[0])
    with closing(sqlite3.connect("cache/walks.db", isolation_level=None)) as database:
        database.execute("UPDATE inputs SET record = substr(record, 1, 900)")
    assert [read("set")[0].cached for _ in range(2)] == [False, True]
    put("set", CLIPS[1])
    assert not read("set")[0].cached and not read("set", changed(DEFAULTS, "input", start_seconds=0.1))[0].cached


def test_nobody_is_kept_whose_input_is_gone():
    put("set")
    read("set")
    assert b"gaitpipe-walks" in Path("cache/walks.db").read_bytes()
    Path("cache/geis-1-0123456789abcdef.db").write_bytes(b"gaitpipe-walks of release 0.1.0")
    shutil.rmtree("set")
    read("another set")
    assert not any(b"gaitpipe-walks" in path.read_bytes() for path in Path("cache").iterdir())


def sample_geis():
    settings = changed(DEFAULTS, "segmentation", segmenter="background")
    return np.hstack([walk.gei for one in read_inputs(list(find_inputs(CLIPS)), settings) for walk in one.walks])


def test_geis_change_only_with_the_version():
    advice = f"raise WALKS_VERSION if this one was released, and run: python tests/{Path(__file__).name}"
    assert REFERENCE.exists(), advice
    now, then = sample_geis(), cv2.imread(str(REFERENCE), cv2.IMREAD_GRAYSCALE)
    assert now.shape == then.shape and cv2.absdiff(now, then).mean() <= MAX_DIFFERENCE, advice


if __name__ == "__main__":
    for older in REFERENCE.parent.glob("geis-of-version-*.png"):
        older.unlink()
    cv2.imwrite(str(REFERENCE), sample_geis())
