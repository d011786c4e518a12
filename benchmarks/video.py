"""Video to GEIs beside plain decoding and the usual recipe: whole-process CPU time, and peak memory."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import av

from benchmarks.table import Row
from gaitpipe.simulation.camera import Camera
from gaitpipe.simulation.scenes import Scene
from gaitpipe.simulation.walkers import Walker, passing

PIECE_SECONDS = 6
# Size, repeats of the piece, most times decoding, least times the recipe's speed.
SIZES = {"240p": ((320, 240), 60, 3, 6), "720p": ((1280, 720), 10, 1, 4.5), "1080p": ((1920, 1080), 10, 0.9, 2.3)}
ENCODINGS = {
    "with B-frames": {},
    "a key frame each second": {"bf": "0", "g": "25"},
    "a key frame every 4 s": {"bf": "0", "g": "100"},
}
# A child's peak memory starts from its parent's, so a small process starts the command and reports on it.
METER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    walks: int
    wall_seconds: float


def measure() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name, (size, times, over_decoding, over_recipe) in SIZES.items():
            video = joined([encoded(one_pass(size), folder / f"{name}.mp4")] * times, folder / "long.mp4")
            ours, label = gei(video, times, repeats=3), f"{name}, a walk every {PIECE_SECONDS} s"
            yield Row(
                f"{label}: CPU time over decoding", ours.seconds / recipe("decode", video), "×", "<=", over_decoding
            )
            yield Row(f"{label}: speed over MOG2", recipe("mog2", video, 1) / ours.seconds, "×", ">=", over_recipe)
            yield Row(f"{label}: cores in use", ours.seconds / ours.wall_seconds, "cores")

        for name, options in ENCODINGS.items():
            walk = encoded(one_pass((1280, 720), 8), folder / "walk.mp4", **options)
            empty = encoded(Scene((), Camera((1280, 720)), seconds=8), folder / "empty.mp4", **options)
            video = joined(([empty] * 14 + [walk]) * 2, folder / "long.mp4")
            ratio = gei(video, 2).seconds / recipe("decode", video, 1)
            yield Row(f"720p, a walk every 2 minutes, {name}: CPU time over decoding", ratio, "×", "<=", 0.3)

        piece = folder / "240p.mp4"
        short, long = (gei(joined([piece] * times, folder / "long.mp4"), times).megabytes for times in (60, 600))
        yield Row("Peak memory, 6 minutes of 240p", short, "MB")
        yield Row("Peak memory, an hour over 6 minutes", long / short, "×", "<=", 1.1)
        video = encoded(crowd(), folder / "crowd.mp4", preset="ultrafast")
        yield Row("Peak memory, 4K with twenty walkers in view", gei(video, 20).megabytes, "MB", "<=", 1000)


def one_pass(size: tuple[int, int], seconds: float = PIECE_SECONDS) -> Scene:
    camera = Camera(size)
    return Scene((passing(1, distance=4.5, start=0.6, camera=camera),), camera, seconds=seconds, noise=3)


def crowd() -> Scene:
    """Two rows of ten in step, seen from above so that nobody hides another."""
    starts = [(2.2 * column - 8.5, distance) for distance in (13.5, 19) for column in range(10)]
    walkers = tuple(Walker.at(1, (x, y), 0.3).walk_to((x - 4, y)) for x, y in starts)
    return Scene(walkers, Camera((3840, 2160), height_metres=9, pitch_degrees=28, field_degrees=85))


def encoded(scene: Scene, path: Path, **options: str) -> Path:
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 25, {"crf": "20", "preset": "veryfast", **options})
        stream.codec_context.width, stream.codec_context.height = scene.camera.size
        for image in scene.images():
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "bgr24")))
        container.mux(stream.encode())
    return path


def joined(pieces: list[Path], path: Path) -> Path:
    """The pieces one after another, without encoding them again."""
    with av.open(str(pieces[0])) as first, av.open(str(path), "w") as container:
        stream, offset = container.add_stream_from_template(first.streams.video[0]), 0
        for piece in pieces:
            with av.open(str(piece)) as source:
                for packet in source.demux(video=0):
                    if packet.pts is not None and packet.dts is not None:
                        packet.pts, packet.dts, packet.stream = packet.pts + offset, packet.dts + offset, stream
                        container.mux(packet)
                offset += source.streams.video[0].duration or 0
    return path


def cost(*words: str | Path) -> Cost:
    began = time.perf_counter()
    done = subprocess.run([sys.executable, "-c", METER, sys.executable, *words], capture_output=True, check=True)
    *lines, usage = done.stdout.splitlines()
    seconds, peak = map(float, usage.split())
    walks = sum(json.loads(line).get("status") == "walk" for line in lines)
    return Cost(seconds, peak / 1e6, walks, time.perf_counter() - began)


def recipe(name: str, video: Path, repeats: int = 3) -> float:
    return min(cost(Path(__file__).with_name("recipes.py"), name, video).seconds for _ in range(repeats))


def gei(video: Path, walks: int, repeats: int = 1) -> Cost:
    """The cheapest of some runs. Speed that loses a walk is no result."""
    costs = []
    for _ in range(repeats):
        with tempfile.TemporaryDirectory() as output:
            costs.append(cost("-m", "gaitpipe", "gei", video, "--output", output, "--json"))
        if costs[-1].walks != walks:
            raise RuntimeError(f"{costs[-1].walks} walks were found of {walks}")
    return min(costs)
