"""`gaitpipe group` on a large converted folder, and on one ten times as large."""

import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
from msgspec.structs import replace

from benchmarks.gallery import sample_walks
from benchmarks.table import Row
from gaitpipe.datasets.records import RECORD_SUFFIX, Origin, Reading, Record, pack_record
from gaitpipe.records import Walk
from gaitpipe.simulation.geis import simulate_gei
from gaitpipe.simulation.people import Person

WALKS_EACH = 4


def measure(size: int = 10_000) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        folder, large = Path(scratch, "converted"), Path(scratch, "large")
        convert(
            folder / "geis",
            size,
            lambda person, number: Walk(simulate_gei(Person.seeded(person), walk=number), 1, 0.0, 3.0),
        )
        lines = [json.loads(line) for line in group(folder / "geis")[2].splitlines()]
        found = [(Path(line["source"]).parent.name, line["group"]) for line in lines]
        right, grouped, truly = (
            sum(count * (count - 1) for count in Counter(keys).values())
            for keys in (found, [number for _, number in found], [person for person, _ in found])
        )
        label = f"`group`, {size:,} simulated GEIs of {size // WALKS_EACH:,} people"
        yield Row(f"{label}: pairs in a group that are one person", 100 * right / max(grouped, 1), "%", ">=", 98)
        yield Row("The same: one person's pairs that share a group", 100 * right / truly, "%")

        walks = sample_walks()
        convert(folder / "walks", size, lambda person, number: rolled(walks[number % len(walks)], person))
        seconds, memory, _ = group(folder / "walks")
        yield Row(f"`group`, {size:,} converted walks with keyframes, CPU time", seconds, "s", "<=", 30)
        yield Row("The same, peak memory", memory / 1e9, "GB", "<=", 2)
        for copy in range(10):
            (large / str(copy)).mkdir(parents=True)
            for record in (folder / "walks").rglob(f"*{RECORD_SUFFIX}"):
                (large / str(copy) / f"{record.parent.name}-{record.name}").hardlink_to(record)
        refused, _, text = group(large)
        assert not text
        yield Row(f"Time to refuse {10 * size:,}, over the time to group {size:,}", refused / seconds, "×", "<=", 1)


def rolled(walk: Walk, person: int) -> Walk:
    """Another walk that costs as much to embed. Rendering thousands with their keyframes would take minutes."""
    assert walk.keyframes
    shift = person % 5 - 2, person // 5 % 5 - 2
    silhouettes = np.roll(walk.keyframes.silhouettes, shift, (1, 2))
    return replace(
        walk, gei=np.roll(walk.gei, shift, (0, 1)), keyframes=replace(walk.keyframes, silhouettes=silhouettes)
    )


def convert(folder: Path, size: int, walk_of: Callable[[int, int], Walk]) -> None:
    """Leave a record for each walk, as `gei` would."""
    for person in range(size // WALKS_EACH):
        (folder / str(person)).mkdir(parents=True)
        for number in range(WALKS_EACH):
            source = f"{person}/{number}.mp4"
            record, reading = (
                Record(Origin(source, "", "footage", source), [[]]),
                Reading(source, (walk_of(person, number),)),
            )
            (folder / f"{source}{RECORD_SUFFIX}").write_bytes(pack_record(record, reading))


def children_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def group(folder: Path) -> tuple[float, int, str]:
    """The whole command's CPU time, the most memory that it was seen to hold, and its lines."""
    words = [sys.executable, "-m", "gaitpipe", "group", folder, "--json"]
    began, peak = children_seconds(), 0
    with psutil.Popen(words, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as run:
        while True:
            with suppress(subprocess.TimeoutExpired):
                lines = run.communicate(timeout=0.1)[0]
                return children_seconds() - began, peak, lines
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(process.memory_info().rss for process in (run, *run.children())))
