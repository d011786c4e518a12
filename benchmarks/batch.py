"""`gaitpipe gei` on simulated clips: the gain from a second worker, growth with size, one long recording, a recheck."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import av
import psutil

from benchmarks.table import Row
from gaitpipe import gei
from gaitpipe.datasets.inputs import find_inputs
from gaitpipe.runner import reading
from gaitpipe.simulation.scenes import Scene
from gaitpipe.simulation.walkers import passing


class Cost(NamedTuple):
    """Of a whole command: its wall and CPU seconds, the most memory that a worker was seen to hold, and its output."""

    seconds: float
    cpu_seconds: float
    memory: int
    lines: str
    summary: str


def measure(clips: int = 200, finished: int = 10_000, repeats: int = 200) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        videos = [Scene((passing(n, distance=4.5, start=0.5),)).write(folder / f"{n}.mp4") for n in range(4)]
        yield from long_recording(folder, videos[0], repeats)

        small, large = (tree(folder / f"in{count}", videos, count) for count in (clips, 10 * clips))
        alone, paired = convert(small, folder / "one", jobs=1), convert(small, folder / "two", jobs=2)
        yield Row(f"`gei`, {clips} clips of 320 × 240, one worker", clips / alone.seconds, "clips/s")
        yield Row("The same, speed of two workers over one", alone.seconds / paired.seconds, "×", ">=", 1.7)
        many, sizes = convert(large, folder / "many", jobs=2), f"{10 * clips:,} clips over {clips}"
        yield Row(f"Time a clip, {sizes}", many.seconds / paired.seconds / 10, "×", "<=", 1.1)
        yield Row(f"A worker's peak memory, {clips} clips", paired.memory / 1e6, "MB")
        yield Row(f"A worker's peak memory, {sizes}", many.memory / paired.memory, "×", "<=", 1.1)
        yield from finished_tree(folder, videos[0], finished)


def long_recording(folder: Path, video: Path, repeats: int) -> Iterator[Row]:
    long = repeated(video, repeats, folder / "long.mp4")
    costs = []
    for jobs in (1, 2):
        costs.append(convert(long, folder / "long", jobs))
        shutil.rmtree(folder / "long")
    alone, paired = costs
    assert alone.lines == paired.lines and len(alone.lines.splitlines()) == repeats
    label = f"One recording of {repeats} walks"
    yield Row(f"{label}, speed of two workers over one", alone.seconds / paired.seconds, "×", ">=", 1.7)
    yield Row(f"{label}, CPU time of two workers over one", paired.cpu_seconds / alone.cpu_seconds, "×", "<=", 1.15)


def finished_tree(folder: Path, video: Path, count: int) -> Iterator[Row]:
    """The tree is converted with one reading of `video` standing for that of each of its copies."""
    inputs = tree(folder / "finished", [video], count)
    [found] = reading.read_inputs(list(find_inputs([video])))

    def known(tasks: dict[int, object], *_: object) -> Iterator[tuple[int, object]]:
        return ((number, value) for number in tasks for value in (found, None))

    with patch.object(reading, "run_shared_out", known):
        gei(inputs, folder / "done")
    recheck = convert(inputs, folder / "done", jobs=2)
    assert f"({count:,} unchanged)" in recheck.summary, recheck.summary
    yield Row(f"Rechecking a finished tree of {count:,} videos", recheck.seconds, "s", "<=", 3)
    began = time.process_time()
    walks = sum(len(one.walks) for one in reading.read_inputs(list(find_inputs([folder / "done"]))))
    yield Row("Reading a converted folder", walks / (time.process_time() - began), "walks/s")


def repeated(video: Path, times: int, target: Path) -> Path:
    """The same packets again and again, as one recording."""
    with av.open(target, "w") as output:
        for turn in range(times):
            with av.open(video) as source:
                stream = source.streams.video[0]
                copy = output.streams.video[0] if turn else output.add_stream_from_template(stream)
                shift = turn * (stream.duration or 0)
                for packet in source.demux(stream):
                    if packet.pts is not None and packet.dts is not None:
                        packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, copy
                        output.mux(packet)
    return target


def tree(folder: Path, videos: list[Path], count: int) -> Path:
    for number in range(count):
        path = folder / f"{number // 100:03d}" / f"{number % 100:02d}.mp4"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.hardlink_to(videos[number % len(videos)])
    return folder


def convert(inputs: Path, output: Path, jobs: int) -> Cost:
    words = [sys.executable, "-m", "gaitpipe", "gei", inputs, "--output", output, "--jobs", str(jobs), "--json"]
    began, cpu, peak = time.perf_counter(), sum(os.times()[2:4]), 0
    with psutil.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as run:
        while True:
            with suppress(subprocess.TimeoutExpired):
                lines, summary = run.communicate(timeout=0.25)
                break
            with suppress(psutil.NoSuchProcess):
                peak = max([peak, *(worker.memory_info().rss for worker in run.children())])
    assert run.returncode == 0, summary
    return Cost(time.perf_counter() - began, sum(os.times()[2:4]) - cpu, peak, lines, summary)
