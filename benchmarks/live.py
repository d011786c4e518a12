"""The live page on simulated footage: how soon it answers, what it costs, and whether its memory stays flat."""

import json
import shutil
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from itertools import cycle, islice
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import psutil
from playwright.sync_api import sync_playwright
from websockets.sync.client import connect

from benchmarks.table import Row
from gaitpipe.config import DEFAULTS
from gaitpipe.gallery.store import Gallery
from gaitpipe.records import Frame, Walk
from gaitpipe.simulation.camera import Camera
from gaitpipe.simulation.geis import simulate_gei
from gaitpipe.simulation.people import Person
from gaitpipe.simulation.scenes import Scene
from gaitpipe.simulation.walkers import passing
from gaitpipe.web.live.messages import moment_message, state_message
from gaitpipe.web.live.session import Session
from gaitpipe.web.live.sources import UPLOAD_HEADER

FPS = 30
HD = Camera(size=(1280, 720))
VIEWS = {"from the side": 90, "at a slant": 54, "from the front": 0}
WALKERS = 3
CPU_SECONDS = 12
MINUTES = 60


def measure() -> Iterator[Row]:
    with TemporaryDirectory() as scratch:
        gallery = Gallery(Path(scratch, "gallery.db"))
        for seed in range(1, 21):
            gallery.add(f"person {seed}", [Walk(simulate_gei(Person.seeded(seed), view)) for view in VIEWS.values()])

        with running(gallery, "browser") as (url, _):
            for label, view in VIEWS.items():
                delay = statistics.median(first_answer_delay(url, seed, view) for seed in range(1, WALKERS + 1))
                yield Row(f"Live, 720p: first cycle's end to its answer, {label}", 1000 * delay, "ms", "<=", 200)

        walkers = passing(1, start=0.7), passing(2, 270, start=1.5, distance=7)
        video = Scene(walkers, HD, FPS).write(Path(scratch, "two.mp4"), preset="ultrafast")
        with running(gallery, str(video)) as (url, program):
            yield from costs(url, program)

        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            early, late = fresh.submit(resident_bytes, gallery.path, MINUTES).result()
        yield Row(f"Live, 240p: memory after {MINUTES} minutes of frames", late / 1e6, "MB")
        yield Row("Live, 240p: that over the memory after a tenth of them", late / early, "×", "<=", 1.1)


@contextmanager
def running(gallery: Gallery, source: str) -> Iterator[tuple[str, psutil.Process]]:
    words = [sys.executable, "-m", "gaitpipe", "live", "--no-open", "--source", source, "--gallery", str(gallery.path)]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = next(line for line in process.stderr or () if "http://" in line).split()[-1]
            yield url, psutil.Process(process.pid)
        finally:
            process.kill()


def first_answer_delay(url: str, seed: int, view: float) -> float:
    """Upload a walk as a page does, and time from the filming of its first cycle's end to the answer's arrival."""
    scene = Scene((passing(seed, view, start=0.7),), HD, FPS, seconds=5.5)
    images = [cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, 85))[1].tobytes() for image in scene.images()]
    answered = threading.Event()
    with connect(f"ws{url.removeprefix('http')}socket", proxy=None, max_size=None) as socket:

        def messages(kind: str) -> Iterator[dict]:
            while True:
                if isinstance(data := socket.recv(10), bytes):
                    socket.send('{"do": "next"}')
                elif (message := json.loads(data))["type"] == kind:
                    yield message

        def film() -> None:
            for number, image in enumerate(images[1:], 1):
                if answered.wait(began + number / FPS - time.perf_counter()):
                    return
                socket.send(UPLOAD_HEADER.pack(number / FPS) + image)

        next(state for state in messages("state") if state["supply"] and state["status"]["state"] == "connecting")
        socket.send(UPLOAD_HEADER.pack(0) + images[0])
        origin, began = next(messages("moment"))["seconds"], time.perf_counter()
        (camera := threading.Thread(target=film)).start()
        answer = next(one["answer"] for moment in messages("moment") for one in moment["walkers"] if one["answer"])
        delay = time.perf_counter() - began - (answer["start"] + answer["stride_seconds"] - origin)
        answered.set()
        camera.join()
    return delay


def costs(url: str, program: psutil.Process) -> Iterator[Row]:
    """CPU time while Chromium shows the page. Without a graphics card it also does the drawing on the CPU."""

    def spent() -> tuple[float, float]:
        browser = [one for one in psutil.Process().children(recursive=True) if "chrom" in one.name()]
        return sum(program.cpu_times()[:2]), sum(sum(one.cpu_times()[:2]) for one in browser)

    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-gpu"]
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags).new_page()
        page.goto(url)
        page.wait_for_selector("#forming:visible")
        before, dropped = spent(), int(page.inner_text("#rate").split()[-2])
        time.sleep(CPU_SECONDS)
        after, dropped = spent(), int(page.inner_text("#rate").split()[-2]) - dropped
    own, browser = ((late - early) / CPU_SECONDS for early, late in zip(before, after, strict=True))
    yield Row("Live, 720p H.264 at 30 fps, two walkers, page open: gaitpipe", own, "cores", "<=", 1)
    yield Row("Live, the same: Chromium, drawing without a GPU", browser, "cores")
    yield Row("Live, the same: frames dropped", 100 * dropped / (FPS * CPU_SECONDS), "%")


def resident_bytes(gallery: Path, minutes: float) -> list[int]:
    """Memory after a tenth of the frames and after all, in one run with a walk every ten seconds."""
    pictures = [frame.picture for frame in Scene((passing(1), passing(2, 270, start=11)), seconds=20).frames()]
    session, total, sizes = Session("browser", Gallery(gallery), DEFAULTS), round(minutes * 60 * 25), []

    def frames() -> Iterator[Frame]:
        for index, picture in enumerate(islice(cycle(pictures), total), 1):
            yield Frame(index, index / 25, picture)
            if session.moment and index % 10 == 0:
                moment_message(session.moment, DEFAULTS)
            if index % 250 == 0:
                state_message(session)
            if index in (total // 10, total):
                sizes.append(psutil.Process().memory_info().rss)

    session.follow(frames(), "hall")
    assert session.recent[0].id >= 0.9 * 6 * minutes, "the walks were not found"
    return sizes
