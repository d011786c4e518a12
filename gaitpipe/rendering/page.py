"""The inspection page: one HTML file that holds its own pictures."""

from base64 import b64encode
from collections import Counter
from collections.abc import Iterable, Iterator
from html import escape
from itertools import groupby

import cv2
import numpy as np

from gaitpipe import flaws
from gaitpipe.records import Frame, Image, Picture, Walk
from gaitpipe.rendering.drawing import draw_outline, foreground, track_colour
from gaitpipe.rendering.observing import Observer, TrackStory
from gaitpipe.sources.pictures import to_bgr

_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1d2329; max-width: 1180px; margin: 0 auto; padding: 16px }
h1 { font-size: 1.5em; margin-bottom: 0; overflow-wrap: anywhere } h2 { margin: 1.6em 0 .3em; font-size: 1.2em }
h3 { font-size: 1em; margin: 1em 0 .3em } p { margin: .4em 0 } figure { margin: 0 }
img { display: block; max-width: 100% }
figcaption, .note { color: #55606b; font-size: .87em } .row { display: flex; flex-wrap: wrap; gap: 8px }
.strip { display: grid; grid-template-columns: repeat(auto-fill, minmax(var(--cell), 1fr)); gap: 10px 8px }
.strip img { width: 100% } .verdict, .problem { padding: 8px 12px; border-radius: 6px; background: #e3f3e8 }
.problem { background: #fdf0d9 } .walk { display: flex; gap: 12px; align-items: center; margin: 8px 0 }
details { border-left: 6px solid var(--track); padding-left: 14px; margin: 10px 0 } summary { cursor: pointer }
table { border-collapse: collapse }
th, td { text-align: left; vertical-align: top; padding: 4px 16px 4px 0; border-bottom: 1px solid #dde2e6 }
.chart { overflow-x: auto } svg { width: 100%; min-width: 640px; font-size: 12px; fill: #55606b }
"""
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_CHART_WIDTH, _CHART_HEIGHT, _CHART_LEFT = 1100, 130, 40


def render_page(source: str, seen: Observer, no_walk: str | None) -> str:
    """The page for a stream that `seen` has watched. `no_walk` is the reason if it held none."""
    return _document(source, _sections(seen, no_walk))


def render_gei_page(source: str, gei: Image) -> str:
    return _document(
        source, ["<h2>The GEI as it was read</h2>", _figure(gei, "At full height, centred on its upper half")]
    )


def _document(source: str, parts: Iterable[str]) -> str:
    return "\n".join([
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        f"<title>{escape(source)}: gaitpipe inspect</title><style>{_STYLE}</style><h1>{escape(source)}</h1>",
        *parts,
        "</html>",
    ])  # fmt: skip


def _sections(seen: Observer, no_walk: str | None) -> Iterator[str]:
    if seen.first is None or seen.last is None:
        return
    (width, height), (rows, columns) = seen.first.picture.full_size, seen.first.picture.luma.shape
    yield (
        f'<p class="note">{seen.all_frames.count:,} frames from {seen.first.seconds:.1f} to {seen.last.seconds:.1f} s, '
        f"{width} × {height} pixels, worked on at {columns} × {rows}.</p>"
    )
    if no_walk:
        yield f'<p class="problem"><b>No walk:</b> {escape(no_walk)}.</p>'
    else:
        yield f'<p class="verdict"><b>Walks found: {seen.walks_seen:,}.</b> Tracks followed: {seen.tracks_seen:,}.</p>'
    yield from (f'<p class="problem"><b>Warning:</b> {escape(warning)}.</p>' for warning in seen.warnings)
    if seen.backgrounds:
        yield '<h2>Background</h2><p class="note">The empty scene as it was learnt. Nobody should be in it.</p>'
        yield _row(_background(f"at {seconds:.1f} s", picture) for seconds, picture in _backgrounds(seen))
    yield "<h2>Frames and masks</h2>"
    yield '<p class="note">Each track has a colour. Grey outlines were left out. The foreground is below.</p>'
    frames = seen.busy_frames.spread() or seen.all_frames.spread()
    yield f'<div class="strip" style="--cell: {250 if columns > rows else 170}px">{"".join(map(_frame, frames))}</div>'
    yield from _dropped(seen.flaws, seen.hints)
    stories = sorted(seen.stories.values(), key=lambda story: (0, story.track) if story.walks else (1, -story.seen))
    yield "<h2>Tracks</h2>" if stories else ""
    for story in stories:
        yield from _track(story, unfolded=bool(story.walks) or story is stories[0])
    if len(stories) < seen.tracks_seen:
        yield (
            f'<p class="problem">{len(stories)} of {seen.tracks_seen:,} tracks are shown, long walks first. '
            "Look at a part of the recording with --start and --end.</p>"
        )


def _backgrounds(seen: Observer) -> list[tuple[float, Picture]]:
    """That of each scene's first frame, and the last one known."""
    last = seen.last
    later = [(last.seconds, last.background)] if last and last.background and last is not seen.first else []
    return seen.backgrounds + later


def _image(image: Image, description: str) -> str:
    kind, options = ("jpeg", [cv2.IMWRITE_JPEG_QUALITY, 85]) if image.ndim == 3 else ("png", [])
    data = b64encode(cv2.imencode(f".{kind}", image, options)[1].tobytes()).decode()
    return f'<img alt="{escape(description)}" src="data:image/{kind};base64,{data}">'


def _figure(image: Image, caption: str) -> str:
    return f"<figure>{_image(image, caption)}<figcaption>{escape(caption)}</figcaption></figure>"


def _row(figures: Iterable[str]) -> str:
    return f'<div class="row">{"".join(figures)}</div>'


def _fitted(image: Image, side: int = 440) -> Image:
    scale = side / max(image.shape)
    size = max(round(image.shape[1] * scale), 1), max(round(len(image) * scale), 1)
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)


def _background(caption: str, picture: Picture) -> str:
    return _figure(_fitted(to_bgr(picture)), caption)


def _frame(frame: Frame) -> str:
    image = _fitted(to_bgr(frame.picture))
    for body in frame.silhouettes:
        draw_outline(image, body, len(image) / len(frame.picture.luma))
    notes = [
        ": ".join(filter(None, (None if body.track is None else f"track {body.track}", body.flaw)))
        for body in sorted(frame.silhouettes, key=lambda body: (bool(body.flaw), -body.mask.size))[:2]
    ]
    caption = " · ".join(filter(None, (f"{frame.seconds:.2f} s", frame.hint, *notes)))
    mask = _image(_fitted(foreground(frame)), "foreground")
    return f"<figure>{_image(image, caption)}{mask}<figcaption>{escape(caption)}</figcaption></figure>"


def _dropped(bodies: Counter[str], scenes: Counter[str]) -> Iterator[str]:
    yield "<h2>What was left out</h2>"
    if not bodies and not scenes:
        yield "<p>Nothing.</p>"
        return
    yield "<table><tr><th>Why<th>Frames<th>If this cost you a walk"
    for reason, count in (bodies + scenes).most_common():
        advice = flaws.ADVICE.get(reason, "").partition("; ")[2]
        yield f"<tr><td>{escape(reason)}<td>{count:,}<td>{escape(advice)}"
    yield "</table>"


def _track(story: TrackStory, unfolded: bool) -> Iterator[str]:
    blue, green, red = track_colour(story.track)
    causes = dict.fromkeys((ending.reason or "").partition(";")[0] for ending in story.failures)
    yield (
        f'<details{" open" * unfolded} style="--track: rgb({red} {green} {blue})"><summary><b>Track {story.track}</b>, '
        f"{story.start:.1f} to {story.end:.1f} s: {'walked' if story.walks else escape('; '.join(causes))}</summary>"
    )
    left_out = "".join(f"; {count:,} {escape(flaw)}" for flaw, count in story.flaws.most_common())
    yield (f'<p class="note">{story.aligned.count:,} of {story.seen:,} silhouettes usable{left_out}.</p>')
    yield from map(_walk, story.walks)
    for ending in story.failures:
        when = f"{ending.start:.1f} to {ending.end:.1f} s"
        yield f'<p class="problem"><b>No walk, {when}:</b> {escape(ending.reason or "")}.</p>'
    if story.aligned.count < 3:
        yield "</details>"
        return
    yield "<h3>Aligned silhouettes</h3>"
    yield _row(_figure(image, f"{seconds:.2f} s") for seconds, image in story.aligned.spread())
    yield "<h3>Gait signal</h3>"
    yield '<p class="note">The spread of the legs, in body heights. Bands are cycles; red frames were left out.</p>'
    yield '<div class="chart">'
    yield f'<svg role="img" aria-label="gait signal" viewBox="0 0 {_CHART_WIDTH} {_CHART_HEIGHT + 36}">'
    yield from _chart(story)
    yield "</svg></div>"
    if story.cycles:
        yield "<h3>GEI of each cycle</h3>"
        yield _row(_figure(c.gei, f"{c.start:.1f} to {c.end:.1f} s") for c in story.cycles if c.gei is not None)
    yield "</details>"


def _walk(walk: Walk) -> str:
    return (
        f'<div class="walk">{_image(walk.gei, "GEI of the walk")}<p><b>Walk, {walk.start:.1f} to {walk.end:.1f} s</b>'
        f"<br>Cycles: {walk.cycles}<br>Stride: {walk.stride_seconds or 0:.2f} s"
        f"<br>Direction: {walk.direction or 'unclear'}<br>Quality: {walk.quality or 0:.2f}</p></div>"
    )


def _chart(story: TrackStory) -> Iterator[str]:
    samples = [sample for sample in story.samples if sample[0] <= story.end]
    first, last = samples[0][0], samples[-1][0]
    values = [value for _, value, _ in samples if value is not None] or [0.0]
    low, high = min(values), max(*values, min(values) + 0.01)

    def x(seconds: float) -> float:
        return round(float(np.interp(seconds, (first, last), (_CHART_LEFT, _CHART_WIDTH - 20))), 1)

    def y(value: float) -> float:
        return round(float(np.interp(value, (low, high), (_CHART_HEIGHT - 8, 10))), 1)

    for number, (start, end) in enumerate(story.cycle_spans):
        yield (
            f'<rect x="{x(start)}" width="{x(end) - x(start):.1f}" height="{_CHART_HEIGHT}" fill="var(--track)" '
            f'opacity="{0.3 if number % 2 else 0.15}"><title>cycle of {end - start:.2f} s</title></rect>'
        )
    for flaw, group in groupby(samples, key=lambda sample: sample[2]):
        run = list(group)
        if flaw:
            yield (
                f'<rect x="{x(run[0][0]) - 1}" y="{_CHART_HEIGHT + 2}" width="{x(run[-1][0]) - x(run[0][0]) + 2:.1f}" '
                f'height="8" fill="#c8402f"><title>{escape(flaw)}</title></rect>'
            )
        elif points := " ".join(f"{x(seconds)},{y(value)}" for seconds, value, _ in run if value is not None):
            yield f'<polyline points="{points}" fill="none" stroke="#1d2329" stroke-width="1.6"/>'
    yield from (f'<text x="0" y="{y(value) + 4}">{value:.2f}</text>' for value in (low, high))
    step = next((step for step in (0.5, 1, 2, 5, 10) if last - first < 14 * step), (last - first) // 10)
    for tick in np.arange(np.ceil(first / step), last / step) * step:
        yield f'<text x="{x(tick)}" y="{_CHART_HEIGHT + 28}" text-anchor="middle">{tick:g} s</text>'
