"""Whole runs of `gaitpipe gei` that are killed, interrupted, or spread over a real Dask cluster on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

import psutil
import pytest
from worker_tasks import act, assert_ended, wait_for

from gaitpipe.api.gei import gei
from gaitpipe.config import DEFAULTS, changed
from gaitpipe.errors import GaitpipeError
from gaitpipe.runner import cluster
from gaitpipe.simulation.scenes import Scene
from gaitpipe.simulation.walkers import passing

CLIPS = 12


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("in")
    clips = [Scene((passing(seed, distance=4.5, start=0.3),)).write(folder / f"{seed:02d}.mp4") for seed in (0, 1)]
    for number in range(2, CLIPS):
        (folder / f"{number:02d}.mp4").symlink_to(clips[number % 2])
    return folder


@pytest.fixture(scope="module")
def unbroken(inputs, tmp_path_factory):
    gei(inputs, folder := tmp_path_factory.mktemp("out"))
    assert len(list(folder.glob("*.png"))) == CLIPS
    return contents(folder)


def contents(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and path.name != "ledger.db")
    return {path.relative_to(folder): path.read_bytes() for path in paths}


@contextmanager
def started(*words, **options):
    with psutil.Popen([sys.executable, "-m", *map(str, words)], **options) as process:
        try:
            yield process
        finally:
            with suppress(psutil.NoSuchProcess):
                process.kill()


def converting(inputs, output, *words):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return started("gaitpipe", "gei", inputs, "--output", output, "--json", *words, **pipes)


def reading_a_video(process):
    """A descendant of the process that has a video open. It is left suspended, so that it cannot finish."""
    for child in process.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            child.suspend()
            wait_for(lambda child=child: child.status() in (psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE))
            if any(file.path.endswith(".mp4") for file in child.open_files()):
                return child
            child.resume()
    return None


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_run_resumes_to_the_same_bytes(inputs, unbroken, tmp_path, stop):
    with converting(inputs, tmp_path, "--jobs", "2") as run:
        run.stdout.readline()
        wait_for(lambda: reading_a_video(run))
        children = run.children()
        run.send_signal(stop)
        _, errors = run.communicate()
    assert run.returncode == {signal.SIGKILL: -9, signal.SIGINT: 130}[stop] and "Traceback" not in errors
    for child in children:
        with suppress(psutil.NoSuchProcess):
            child.resume()
    assert_ended(children)
    assert 0 < sum(result.unchanged for result in gei(inputs, tmp_path)) < CLIPS
    assert contents(tmp_path) == unbroken


def test_a_hung_decoder_and_a_dead_worker_cost_a_row_each_and_are_tried_again(inputs, unbroken, tmp_path):
    (settings := tmp_path / "settings.toml").write_text("[batch]\nstall_seconds = 4\njobs = 1")
    with converting(inputs, tmp_path / "out", "--config", settings) as run:
        wait_for(lambda: reading_a_video(run)).kill()
        lines = [run.stdout.readline() for _ in range(2)]
        wait_for(lambda: reading_a_video(run))
        lines += run.stdout.readlines()
        assert run.wait() == 1
    died, hung = [line["reason"] for line in map(json.loads, lines) if line["status"] == "error"]
    assert len(lines) == CLIPS and "died (signal 9)" in died and "no frame for 4 s" in hung
    assert sum(not result.unchanged for result in gei(inputs, tmp_path / "out")) == 2
    assert contents(tmp_path / "out") == unbroken


def test_a_cluster_that_loses_a_worker_gives_the_local_result(inputs, unbroken, tmp_path):
    distributed = pytest.importorskip("distributed")
    quiet = {"stderr": subprocess.DEVNULL, "cwd": Path(__file__).parent}
    quiet["env"] = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(tmp_path)}
    local = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    local += ("--scheduler-file", card := tmp_path / "scheduler.json")
    with ExitStack() as stack:
        stack.enter_context(started("dask", "scheduler", "--port", 0, *local, **quiet))
        # The first is started as users do, under a nanny, which makes it a process that may not use multiprocessing.
        nanny, doomed = (
            stack.enter_context(started("dask", "worker", "--nthreads", 1, option, *local, **quiet))
            for option in ("--nanny", "--no-nanny")
        )
        stack.callback(lambda: [process.kill() for process in nanny.children(recursive=True)])
        wait_for(card.exists)
        client = stack.enter_context(distributed.Client(scheduler_file=str(card), set_as_default=False))
        client.wait_for_workers(2, timeout=120)
        address = client.scheduler.address
        with converting(inputs, tmp_path / "out", "--scheduler", address) as run:
            decoder = wait_for(lambda: reading_a_video(doomed))
            doomed.kill()
            with suppress(psutil.NoSuchProcess):
                decoder.resume()
            assert len(run.communicate()[0].splitlines()) == CLIPS and run.returncode == 0
        assert contents(tmp_path / "out") == unbroken
        assert_ended([decoder])
        assert not any("runner.child" in " ".join(process.cmdline()) for process in nanny.children(recursive=True))

        tasks = {4: partial(act, "hang"), 7: partial(act, "print")}
        results = dict(cluster.run_on_cluster(tasks, address, changed(DEFAULTS, "batch", stall_seconds=1), None))
        assert "no frame for 1 s" in results[4].reason and results[7] == "done"


def test_a_scheduler_that_is_not_there_is_named(inputs, tmp_path, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as deaf, pytest.raises(GaitpipeError, match="cannot reach a Dask scheduler"):
        deaf.bind(("127.0.0.1", 0))
        gei(inputs, tmp_path, scheduler=f"127.0.0.1:{deaf.getsockname()[1]}")


def test_without_dask_the_error_says_what_to_install(inputs, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(GaitpipeError, match=r"\.\[cluster\]"):
        gei(inputs, tmp_path, scheduler="unused")
