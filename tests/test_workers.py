import os
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import cv2
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from readers import read_walks
from worker_tasks import act, assert_ended

from gaitpipe.config import DEFAULTS
from gaitpipe.datasets.inputs import find_inputs
from gaitpipe.errors import OutputError
from gaitpipe.runner import workers
from gaitpipe.runner.child import Lost
from gaitpipe.runner.reading import in_order, read_inputs
from gaitpipe.runner.workers import Pool, stop_spares
from gaitpipe.simulation.geis import simulate_gei
from gaitpipe.simulation.people import Person
from gaitpipe.simulation.samples import sample_clips
from gaitpipe.sources.inputs import Input

CLIP = sample_clips()[0].path


def run(*actions, size=2, stall_seconds=30.0, progress=None):
    with Pool(size) as pool:
        ended = dict(pool.run(enumerate(partial(act, action) for action in actions), stall_seconds, progress))
    stop_spares()
    return [ended[number] for number in range(len(actions))]


def test_a_hang_a_crash_and_a_fault_each_cost_one_task():
    stop_spares()
    before = psutil.Process().children()
    results = run("hang", "pid", "die", "pid", "raise", "hang with the lock", "print", stall_seconds=1.5)
    assert [isinstance(result, Lost) for result in results] == [True, False, True, False, True, True, False]
    assert "no frame for 1.5 s" in results[0].reason
    assert "died (exit status 3)" in results[2].reason
    assert "ZeroDivisionError" in results[4].reason
    assert psutil.Process().children() == before


def test_a_slow_task_that_shows_signs_of_life_is_left_alone():
    gains = []
    assert run("plod", stall_seconds=1.5, progress=gains.append) == ["done"]
    assert sum(gains) == pytest.approx(1) and len([gain for gain in gains if gain > 0]) > 2


def test_workers_are_reused_and_keep_to_one_thread(monkeypatch):
    monkeypatch.setattr(workers, "can_fork", lambda: False)
    results = run(*["pid"] * 6, "threads")
    assert len(set(results[:6])) == 2 and os.getpid() not in results
    assert results[6] == {"1"}


def test_an_error_for_the_user_ends_the_run():
    with pytest.raises(OutputError, match="disk is full"):
        run("refuse")


@given(st.permutations([*range(4)] * 3))
def test_parts_come_in_order_however_they_arrive(order):
    parts = {number: iter(["first", "second", None]) for number in range(4)}
    expected = [(number, part) for number in range(4) for part in ("first", "second", None)]
    assert list(in_order((number, next(parts[number])) for number in order)) == expected


def test_a_worker_that_was_slow_to_start_serves_the_next_call_unless_the_folder_has_changed(monkeypatch, tmp_path):
    monkeypatch.setattr(workers, "can_fork", lambda: False)
    first, second = (dict(workers.run_tasks({0: partial(act, "pid")}, DEFAULTS))[0] for _ in range(2))
    monkeypatch.chdir(tmp_path)
    assert first == second != run("pid")[0] and not psutil.pid_exists(first)


def test_inputs_are_read_in_order_as_the_pipeline_reads_them(tmp_path):
    (tmp_path / "bad.mp4").write_text("<html>")
    inputs = list(find_inputs([CLIP, tmp_path / "missing.mp4", tmp_path / "bad.mp4"]))
    gains = []
    good, missing, bad = readings = list(read_inputs(inputs, progress=gains.append))
    assert [reading.source for reading in readings] == [item.source for item in inputs]
    assert (good.walks[0].gei == next(read_walks(inputs[0])).gei).all() and not good.failed
    assert missing.failed and bad.failed and "web page" in bad.reason
    assert sum(gains) == pytest.approx(3)


def test_gei_images_start_no_worker(tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "Worker", None)
    cv2.imwrite(str(path := tmp_path / "a.png"), simulate_gei(Person.seeded(1)))
    assert [len(reading.walks) for reading in read_inputs([Input("a", path, "gei")] * 20)] == [1] * 20


def test_a_consumer_that_stops_early_leaves_no_worker():
    stop_spares()
    before = psutil.Process().children()
    readings = read_inputs(list(find_inputs([CLIP] * 4)))
    next(readings)
    readings.close()
    stop_spares()
    assert psutil.Process().children() == before


def test_a_script_needs_no_main_guard(tmp_path):
    (script := tmp_path / "script.py").write_text(
        "from gaitpipe.runner.reading import read_inputs\n"
        "from gaitpipe.datasets.inputs import find_inputs\nprint('began')\n"
        f"print([len(reading.walks) for reading in read_inputs(list(find_inputs([{str(CLIP)!r}])))])"
    )
    assert subprocess.check_output([sys.executable, script], text=True).split() == ["began", "[1]"]


@pytest.mark.parametrize("threads", ["1", "2"], ids=["forked where that is safe", "spawned"])
def test_hung_workers_die_with_their_parent(threads):
    code = (
        "from functools import partial; from gaitpipe.runner.workers import Pool; from worker_tasks import act\n"
        "list(Pool(2).run(enumerate([partial(act, 'hang')] * 2), 600, lambda gain: print('began', flush=True)))"
    )
    environment = os.environ | {"OPENCV_FOR_THREADS_NUM": threads}
    with psutil.Popen(
        [sys.executable, "-c", code], cwd=Path(__file__).parent, env=environment, stdout=subprocess.PIPE
    ) as parent:
        assert [parent.stdout.readline().strip() for _ in range(2)] == [b"began"] * 2
        children = parent.children()
        parent.send_signal(signal.SIGKILL)
    assert len(children) == 2
    assert_ended(children)
