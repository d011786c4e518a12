"""One walk on its way from video to a name, as a picture."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from gaitpipe.files import OutputFile
from gaitpipe.records import GEI_HEIGHT, GEI_WIDTH, Cycle, Frame, Image, Match, Silhouette
from gaitpipe.rendering.drawing import foreground
from gaitpipe.sources.pictures import to_bgr

WIDTH, HEIGHT = 1600, 800
PAPER, INK, FAINT, ACCENT, GOOD = "#0f141b", "#eef2f6", "#8e9bab", "#ffb454", "#5fd4a0"
EXPOSURES = 5
MAX_CANDIDATES = 4

BodyInFrame = tuple[Frame, Silhouette]


def draw_stages(frames: Sequence[Frame], match: Match, enrolled_geis: Sequence[Image], target: OutputFile) -> None:
    """Draw the stages of `match`, which was found in `frames`, beside the GEI of each of its candidates."""
    track = match.walk.track
    seen = [(f, body) for f in frames for body in f.silhouettes if body.track == track and body.signal is not None]
    cycles = [cycle for frame in frames for cycle in frame.cycles if cycle.track == track]
    figure = Figure((WIDTH / 100, HEIGHT / 100), dpi=100, facecolor=PAPER)

    frame, _ = max(seen[len(seen) // 3 : 2 * len(seen) // 3 + 1], key=lambda pair: pair[1].signal or 0)
    _panel(figure, 40, 70, 490, 276, "1  Video").imshow(to_bgr(frame.picture)[..., ::-1], aspect="auto")
    segmented = "Found by the person network" if frame.segmenter == "person" else "Background subtracted"
    _panel(figure, 555, 70, 490, 276, f"2  {segmented}").imshow(foreground(frame), "gray", aspect="auto")
    _draw_track(_panel(figure, 1070, 70, 490, 276, "3  Silhouettes tracked"), seen)

    strip = cycles[0].silhouettes
    chosen = [strip[index] for index in np.linspace(0, len(strip), 7, endpoint=False, dtype=int)]
    _panel(figure, 40, 420, 616, 128, "4  Aligned").imshow(np.hstack(chosen), "gray")
    _draw_signal(_panel(figure, 40, 612, 616, 138, "5  Gait cycles"), seen, cycles)
    _panel(figure, 696, 420, 227, 330, "6  Gait energy image").imshow(match.walk.gei, "magma", interpolation="bicubic")
    answer = _panel(figure, 1000, 420, 560, 330, f"7  Projected by DLDA and matched: {match.label}")
    _draw_candidates(answer, match, enrolled_geis)
    with target.written() as partial:
        figure.savefig(partial)


def _panel(figure: Figure, left: int, top: int, width: int, height: int, title: str) -> Axes:
    """Bare axes at a place given in pixels from the top left."""
    axes = figure.add_axes((left / WIDTH, 1 - (top + height) / HEIGHT, width / WIDTH, height / HEIGHT))
    axes.set_title(title, loc="left", color=INK, fontsize=16, pad=11, parse_math=False)
    axes.set_axis_off()
    return axes


def _draw_track(axes: Axes, seen: Sequence[BodyInFrame]) -> None:
    """Several moments of the walk on the dimmed background."""
    last = seen[-1][0]
    image = to_bgr(last.background or last.picture)[..., ::-1] // 3
    for index in np.linspace(0.06 * len(seen), 0.93 * len(seen), EXPOSURES, dtype=int):
        _, body = seen[index]
        left, top, right, bottom = body.xyxy
        image[top:bottom, left:right][body.mask > 0] = 255
        axes.add_patch(Rectangle((left - 3, top - 3), right - left + 5, bottom - top + 5, fill=False, color=ACCENT))
    axes.imshow(image, aspect="auto")


def _draw_signal(axes: Axes, seen: Sequence[BodyInFrame], cycles: Sequence[Cycle]) -> None:
    axes.plot([frame.seconds for frame, _ in seen], [body.signal or 0 for _, body in seen], color=ACCENT, lw=2.5)
    axes.margins(0, 0.12)
    for cycle in cycles:
        axes.axvspan(cycle.start, cycle.end, facecolor="#1d2733", edgecolor=PAPER, lw=4)
        middle, below = (cycle.start + cycle.end) / 2, axes.get_xaxis_transform()
        axes.text(middle, -0.16, f"{cycle.stride_seconds:.2f} s", color=FAINT, size=13, ha="center", transform=below)


def _draw_candidates(axes: Axes, match: Match, geis: Sequence[Image]) -> None:
    """A row for each: their nearest enrolled GEI, their name, and a bar of their distance against the threshold."""
    shown = match.candidates[:MAX_CANDIDATES]
    pitch, bars = 330 / MAX_CANDIDATES, 135
    height = pitch - 6
    scale = 360 / max(match.threshold, *(candidate.distance for candidate in shown), 1e-6)
    for row, (candidate, gei) in enumerate(zip(shown, geis, strict=False)):
        top, colour = row * pitch, GOOD if candidate.person == match.person else FAINT
        middle, length = top + height / 2, candidate.distance * scale
        axes.imshow(gei, "magma", extent=(0, height * GEI_WIDTH / GEI_HEIGHT, top + height, top))
        axes.text(66, middle, candidate.person, color=colour, size=16, va="center", parse_math=False)
        axes.barh(middle, length, 22, left=bars, color=colour)
        gap = {"facecolor": PAPER, "edgecolor": "none", "pad": 2}
        axes.text(bars + length + 10, middle, f"{candidate.distance:.2f}", color=colour, size=14, va="center", bbox=gap)
    threshold = bars + max(match.threshold, 0) * scale
    axes.plot([threshold, threshold], [0, 330], color=ACCENT, lw=2, dashes=(3, 2))
    axes.text(threshold, 352, "threshold", color=ACCENT, size=13, ha="center")
    axes.set(xlim=(0, 560), ylim=(330, 0))
