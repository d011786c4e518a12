"""Damaged and oversized videos and images give a result or a named error, within caps on memory and time."""

import json
import os
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest
from video_files import add_sound, pattern, save

from gaitpipe.simulation.camera import Camera
from gaitpipe.simulation.geis import simulate_gei
from gaitpipe.simulation.people import Person
from gaitpipe.simulation.scenes import Scene
from gaitpipe.simulation.walkers import passing

READ_ALL = """
import json, resource, sys
if sys.platform == "linux":
    resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (120, 120))
from gaitpipe.errors import InputError
from readers import read_walks
from gaitpipe.sources.inputs import Unreadable
from gaitpipe.datasets.inputs import find_inputs
for item in find_inputs(sys.argv[1:]):
    print(item.source, file=sys.stderr)
    try:
        answer = item.reason if isinstance(item, Unreadable) else len(list(read_walks(item)))
    except InputError as error:
        answer = str(error)
    print(json.dumps(answer))
"""


def read_under_caps(paths):
    """For each path, how many results it gave, or its error."""
    threads = {"OPENBLAS_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}
    command = [sys.executable, "-c", READ_ALL, *map(str, paths)]
    here = Path(__file__).parent
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, env=os.environ | threads, cwd=here)
    assert done.returncode == 0, done.stderr[-2000:]
    return [json.loads(line) for line in done.stdout.splitlines()]


def damaged(data, rng):
    """Cut short, or with a run zeroed, dropped or doubled, or with bytes changed anywhere or at one of the ends."""
    data = bytearray(data)
    at, length = int(rng.integers(len(data))), int(rng.integers(1, len(data) // 4))
    match rng.integers(7):
        case 0:
            del data[at:]
        case 1:
            data[at : at + length] = bytes(length)
        case 2:
            del data[at : at + length]
        case 3:
            data[at:at] = data[at : at + length]
        case way:
            low, high = [(0, len(data)), (0, min(len(data) // 8, 400)), (-min(len(data), 1500), 0)][way - 4]
            for position in rng.integers(low, high, rng.integers(1, 12)):
                data[position] = rng.choice([0, 127, 255, rng.integers(256)])
    return bytes(data)


def whole_files(folder):
    images = list(Scene((passing(1, distance=3.5, start=0.2),), Camera((128, 96), pitch_degrees=7), fps=12).images())
    for name, options in {
        "a.mp4": {"prepare": add_sound, "display": (0,)},
        "a.mkv": {},
        "a.ts": {},
        "a.h264": {},
        "a.avi": {"codec": "mpeg4"},
        "b.avi": {"codec": "mjpeg", "pix_fmt": "yuvj420p"},
    }.items():
        yield save(folder / name, images, fps=12, **options)
    for suffix in ("png", "jpg", "bmp", "tif", "webp", "pgm"):
        cv2.imwrite(str(folder / f"a.{suffix}"), simulate_gei(Person.seeded(1)))
        yield folder / f"a.{suffix}"


def test_seeded_damage(tmp_path):
    rng = np.random.default_rng(0)
    wholes = list(whole_files(tmp_path))
    contents = {tmp_path / f"{n}{path.name}": damaged(path.read_bytes(), rng) for path in wholes for n in range(14)}
    for path, content in contents.items():
        path.write_bytes(content)
    answers = read_under_caps([*wholes, *contents])
    assert answers[: len(wholes)] == [1] * len(wholes)
    assert len(answers) == len(wholes) + len(contents)
    assert all(answers)
    assert 10 < sum(isinstance(answer, str) for answer in answers) < len(contents) - 10
    assert all(path.read_bytes() == content for path, content in contents.items())


def blank_png(width, height):
    """A file of some kilobytes that unpacks to a picture of any size."""

    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    pixels = zlib.compress(bytes((width // 8 + 2) * height), 1)
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 1, 0, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", pixels) + chunk(b"IEND", b"")


def oversized(folder):
    for side in (8200, 12000, 32000):
        (folder / f"{side}.png").write_bytes(blank_png(side, side))
        yield folder / f"{side}.png"
    yield save(folder / "wide.mp4", [pattern(0, (8200, 32))] * 2)
    small = save(folder / "small.h264").read_bytes()
    (folder / "grows.h264").write_bytes(small + save(folder / "wide.h264", [pattern(0, (8200, 32))] * 2).read_bytes())
    yield folder / "grows.h264"
    jpeg = bytearray(cv2.imencode(".jpg", pattern(0))[1])
    struct.pack_into(">HH", jpeg, jpeg.index(b"\xff\xc0") + 5, 15000, 15000)
    for name in ("claims.jpg", "claims.mjpeg"):
        (folder / name).write_bytes(jpeg + bytes(500000))
        yield folder / name
    (folder / "claims.y4m").write_bytes(b"YUV4MPEG2 W15000 H15000 F25:1 C444\nFRAME\n" + bytes(999))
    yield folder / "claims.y4m"


def test_past_the_size_limit_the_refusal_names_it(tmp_path):
    paths = list(oversized(tmp_path))
    answers = dict(zip((path.name for path in paths), read_under_caps(paths), strict=True))
    assert {name: answer for name, answer in answers.items() if "8192" not in str(answer)} == {}


@pytest.mark.parametrize("size", [(8192, 4320), (8192, 16), (16, 16)])
def test_sizes_at_the_limits_are_read(size, tmp_path):
    jpeg = cv2.imencode(".jpg", pattern(0, size))[1].tobytes()
    (tmp_path / "a.mjpeg").write_bytes(jpeg * 3)
    assert read_under_caps([tmp_path / "a.mjpeg"]) == [1]
