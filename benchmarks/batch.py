"""`gaitpipe gei` on trees of simulated clips: the gain from a second worker, growth with size, and a recheck."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil
from msgspec.structs import replace

from benchmarks.table import Row
from gaitpipe.batch.convert import conversion, gei
from gaitpipe.batch.export import Options, stage
from gaitpipe.batch.ledger import Entry
from gaitpipe.config import DEFAULTS
from gaitpipe.simulation.scenes import Scene
from gaitpipe.simulation.walkers import passing


def measure(clips: int = 200, finished: int = 10_000) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        videos = [Scene((passing(n, distance=4.5, start=0.5),)).write(folder / f"{n}.mp4") for n in range(4)]
        small, large = (tree(folder / f"in{count}", videos, count) for count in (clips, 10 * clips))
        alone, _, _ = convert(small, folder / "one", jobs=1)
        paired, memory, _ = convert(small, folder / "two", jobs=2)
        yield Row(f"`gei`, {clips} clips of 320 × 240, one worker", clips / alone, "clips/s")
        yield Row("The same, speed of two workers over one", alone / paired, "×", ">=", 1.7)
        longer, more_memory, _ = convert(large, folder / "many", jobs=2)
        yield Row(f"Time a clip, {10 * clips:,} clips over {clips}", longer / paired / 10, "×", "<=", 1.1)
        yield Row(f"A worker's peak memory, {clips} clips", memory / 1e6, "MB")
        yield Row(f"A worker's peak memory, {10 * clips:,} clips over {clips}", more_memory / memory, "×", "<=", 1.1)

        inputs = tree(folder / "finished", videos[:1], finished)
        finish(inputs, folder / "done", videos[0], folder / "first")
        seconds, _, summary = convert(inputs, folder / "done", jobs=2)
        assert f"({finished:,} unchanged)" in summary, summary
        yield Row(f"Rechecking a finished tree of {finished:,} videos", seconds, "s", "<=", 3)


def tree(folder: Path, videos: list[Path], count: int) -> Path:
    for number in range(count):
        path = folder / f"{number // 100:03d}" / f"{number % 100:02d}.mp4"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.hardlink_to(videos[number % len(videos)])
    return folder


def convert(inputs: Path, output: Path, jobs: int) -> tuple[float, int, str]:
    """The whole command's wall time, the most memory that a worker was seen to hold, and the summary."""
    words = [sys.executable, "-m", "gaitpipe", "gei", inputs, "--output", output, "--jobs", str(jobs), "--json"]
    began, peak = time.perf_counter(), 0
    with psutil.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as run:
        while True:
            with suppress(subprocess.TimeoutExpired):
                summary = run.communicate(timeout=0.25)[1]
                break
            with suppress(psutil.NoSuchProcess):
                peak = max([peak, *(worker.memory_info().rss for worker in run.children())])
    assert run.returncode == 0, summary
    return time.perf_counter() - began, peak, summary


def finish(inputs: Path, output: Path, video: Path, scratch: Path) -> None:
    """Leave `output` as a run over copies of `video` would, without decoding the same clip thousands of times."""
    [walk] = gei(video, scratch)[0].walks
    data = (scratch / walk.images[0].file).read_bytes()
    with conversion(inputs, output, DEFAULTS, Options()) as run:
        for job in run.jobs:
            image = replace(walk.images[0], file=f"{job.key}.walk1.png")
            entry = Entry(job.recipe, job.place, (replace(walk, images=(image,)),))
            run.ledger.install(job.key, entry, [stage(run.ledger.staging, image.file, data)])
