"""The inspection page: what `templates/inspect.html` is given."""

from collections.abc import Callable, Iterator
from importlib.resources import files
from itertools import groupby
from typing import Any

import cv2
import numpy as np

from gaitpipe.flaws import ADVICE
from gaitpipe.records import GEI_WIDTH, Frame, Image
from gaitpipe.rendering.drawing import Outline, foreground, thumbnail, track_colour
from gaitpipe.rendering.html import render_html
from gaitpipe.rendering.labels import Label, draw_labels, tab
from gaitpipe.rendering.observing import Observer, TrackSummary
from gaitpipe.sources.pictures import to_bgr

CHART_WIDTH, CHART_HEIGHT, CHART_LEFT = 1100, 130, 40


def render_page(
    source: str, seen: Observer, no_walk: str | None, enrol: Callable[[int], str], options: str = ""
) -> bytes:
    """The page for a stream that `seen` has watched.

    `no_walk` is the reason if it held none, `enrol` gives the command that enrols a track, and `options` are those of
    its words on which the tracks' numbers depend.
    """
    return render_html(
        "inspect.html",
        title=source,
        seen=seen,
        no_walk=no_walk,
        enrol=enrol,
        options=options,
        tracks=sorted(seen.tracks.values(), key=lambda summary: summary.track),
        frames=[_frame(frame) for frame in seen.frames()],
        problems=[(why, count, ADVICE.get(why, "").partition("; ")[2]) for why, count in seen.problems.most_common()],
        examples=_examples(),
        colour=lambda track: "rgb({2} {1} {0})".format(*track_colour(track)),
        chart=_chart,
    )


def render_gei_page(source: str, gei: Image, no_walk: str | None) -> bytes:
    return render_html("inspect_gei.html", title=source, gei=gei, no_walk=no_walk, examples=_examples())


def _examples() -> list[Image]:
    """A simulated walker's good mask and GEI, and then masks with lost legs, a shadow, and a second walker."""
    data = files("gaitpipe.rendering").joinpath("templates/masks.png").read_bytes()
    strip = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_GRAYSCALE)
    assert strip is not None
    return np.hsplit(strip, strip.shape[1] // GEI_WIDTH)


def _frame(frame: Frame) -> tuple[Image, Image, str]:
    """The picture with outlines and numbers, its foreground, and a caption."""
    image = thumbnail(to_bgr(frame.picture))
    scale, labels = len(image) / len(frame.picture.luma), []
    for outline in map(Outline.of, frame.silhouettes):
        outline.draw(image, scale)
        if outline.track is not None:
            colour = track_colour(outline.track)
            labels.append(Label(tab(str(outline.track), colour), outline.box(scale), colour))
    draw_labels(image, labels)
    flawed: dict[str, list[str]] = {}
    for body in frame.silhouettes:
        if body.flaw and body.track is not None:
            flawed.setdefault(body.flaw, []).append(str(body.track))
    notes = [f"{', '.join(tracks)}: {flaw}" for flaw, tracks in flawed.items()]
    return image, thumbnail(foreground(frame)), " · ".join(filter(None, (f"{frame.seconds:.2f} s", frame.hint, *notes)))


def _chart(summary: TrackSummary) -> dict[str, Any]:
    """A track's gait signal in the chart's coordinates. Spans are (left, width, title)."""
    samples = [sample for sample in summary.samples if sample.seconds <= summary.end]
    first, last = samples[0].seconds, samples[-1].seconds
    values = [sample.signal for sample in samples if sample.signal is not None] or [0.0]
    low, high = min(values), max(*values, min(values) + 0.01)

    def x(seconds: float) -> float:
        return round(float(np.interp(seconds, (first, last), (CHART_LEFT, CHART_WIDTH - 20))), 1)

    def y(value: float) -> float:
        return round(float(np.interp(value, (low, high), (CHART_HEIGHT - 8, 10))), 1)

    def span(start: float, end: float, title: str) -> tuple[float, float, str]:
        return x(start) - 1, round(x(end) - x(start) + 2, 1), title

    def ticks() -> Iterator[tuple[float, str]]:
        step = next((step for step in (0.5, 1, 2, 5, 10) if last - first < 14 * step), (last - first) // 10)
        return ((x(tick), f"{tick:g} s") for tick in np.arange(np.ceil(first / step), last / step) * step)

    runs = [(flaw, list(run)) for flaw, run in groupby(samples, key=lambda sample: sample.flaw)]
    return {
        "width": CHART_WIDTH,
        "height": CHART_HEIGHT,
        "cycles": [span(start, end, f"cycle of {end - start:.2f} s") for start, end in summary.cycle_spans],
        "left_out": [span(run[0].seconds, run[-1].seconds, flaw) for flaw, run in runs if flaw],
        "lines": [
            " ".join(f"{x(seconds)},{y(signal)}" for seconds, signal, _ in run if signal is not None)
            for flaw, run in runs
            if not flaw
        ],
        "levels": [(y(value) + 4, f"{value:.2f}") for value in (low, high)],
        "ticks": list(ticks()),
    }
