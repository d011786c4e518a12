"""Every command from a cold start, on a small input and on one ten times its size."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from itertools import count
from pathlib import Path

import cv2

from benchmarks.gallery import least_seconds
from benchmarks.table import Row
from gaitpipe.simulation.camera import Camera
from gaitpipe.simulation.geis import simulate_gei
from gaitpipe.simulation.people import Person
from gaitpipe.simulation.scenes import Scene
from gaitpipe.simulation.walkers import passing

PASS_SECONDS = 8
PEOPLE, WALKS_EACH = 10, 6

# {new} is a path that no run has used. The commands that change a gallery get a fresh copy of it, as {copy}.
ON_VIDEO = {
    "identify": "identify {video} --gallery {gallery}",
    "identify --annotate": "identify {video} --gallery {gallery} --annotate {new}",
    "enroll": "enroll ada {video} --gallery {new}",
    "verify": "verify {video} {video}",
    "gei": "gei {video} --output {new}",
    "group": "group {video}",
    "embed": "embed {video} --output {new}.npz",
    "inspect": "inspect {video} --output {new}",
}
ON_GEIS = {
    "enroll --from": "enroll --from {geis} --gallery {new}",
    "identify": "identify {geis} --gallery {gallery}",
    "group": "group {geis}",
    "train": "train {geis} --output {new}.npz",
    "evaluate": "evaluate {geis} --protocol leave-one-out",
    "gallery list": "gallery list --gallery {gallery}",
    "gallery export": "gallery export {new} --gallery {gallery}",
    "gallery rename": "gallery rename p0 q0 --gallery {copy}",
    "gallery merge": "gallery merge p0 p1 --gallery {copy}",
    "gallery remove": "gallery remove p0 --gallery {copy}",
    "gallery use-model": "gallery use-model builtin --gallery {copy}",
}


def measure(repeats: int = 2) -> Iterator[Row]:
    """`live` plays in real time, so it has its own topic."""
    with tempfile.TemporaryDirectory() as scratch:
        small, large = Inputs(Path(scratch, "small"), 1), Inputs(Path(scratch, "large"), 10)
        yield Row("`--help`", small.seconds("--help", 5), "s", "<=", 0.2)
        yield Row("`demo`", small.seconds("demo --output {new}", repeats), "s")
        for what, commands in ((f"{PASS_SECONDS} s of 640 × 360", ON_VIDEO), (f"{PEOPLE * WALKS_EACH} GEIs", ON_GEIS)):
            for name, words in commands.items():
                seconds, label = small.seconds(words, repeats), f"`{name}`, {what}"
                yield Row(label, seconds, "s", "<=", 1) if name == "identify" else Row(label, seconds, "s")
                yield Row(f"`{name}`, ten times as much", large.seconds(words, 1), "s")


class Inputs:
    """A video, a tree of GEIs and a gallery of them, at `scale` times the small size."""

    def __init__(self, folder: Path, scale: int) -> None:
        self.folder, self.runs = folder, count()
        self.paths = {"video": folder / "door.mp4", "geis": folder / "geis", "gallery": folder / "gallery.db"}
        for seed in range(PEOPLE * scale):
            (own := self.paths["geis"] / f"p{seed}").mkdir(parents=True)
            for walk in range(WALKS_EACH):
                cv2.imwrite(str(own / f"walk{walk}.png"), simulate_gei(Person.seeded(seed), walk=walk))
        camera = Camera(size=(640, 360))
        walkers = tuple(passing(0, start=0.5 + PASS_SECONDS * turn, camera=camera) for turn in range(scale))
        Scene(walkers, camera, seconds=PASS_SECONDS * scale).write(self.paths["video"])
        self.seconds("enroll --from {geis} --gallery {gallery}", 1)

    def seconds(self, words: str, repeats: int) -> float:
        """The least wall time of a command, as a process of its own."""

        def once() -> float:
            new, copy = self.folder / f"new{next(self.runs)}", self.folder / "copy.db"
            if "{copy}" in words:
                copy.write_bytes(self.paths["gallery"].read_bytes())
            filled = [word.format(new=new, copy=copy, **self.paths) for word in words.split()]
            command = [sys.executable, "-m", "gaitpipe", *filled]
            return least_seconds(lambda: subprocess.run(command, capture_output=True, check=True), 1)

        return min(once() for _ in range(repeats))
