"""The report's figures. They are drawn without pyplot, so a caller's own plots and back end are left alone."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator
from natsort import natsorted

from gaitpipe.datasets.layouts import Label
from gaitpipe.evaluation.scoring import Result
from gaitpipe.evaluation.tables import angle
from gaitpipe.models.features import Vectors

MARKERS = "ox^s+"


def heat_map(result: Result) -> Figure:
    values = np.array(result.matrix, float)
    rows, columns = values.shape
    figure = Figure((min(1.1 + 0.43 * columns, 12), min(0.8 + 0.38 * rows, 12)), layout="constrained")
    axes = figure.subplots()
    axes.imshow(values, cmap="Blues", vmin=0, vmax=100, aspect="auto")
    for (row, column), value in np.ndenumerate(values if columns <= 24 else np.empty((0, 0))):
        text = "-" if np.isnan(value) else f"{value:.0f}"
        axes.text(column, row, text, ha="center", va="center", size=9, color="white" if value > 55 else "black")
    axes.set_xticks(range(columns), list(map(angle, result.probe_views)), size=8)
    axes.set_yticks(range(rows), list(map(angle, result.gallery_views)), size=8)
    axes.set(xlabel="Probe view", ylabel="Gallery view")
    axes.spines[:].set_visible(False)
    return figure


def curves(results: Sequence[Result]) -> Figure:
    """CMC and ROC curves of one condition, a line for each method."""
    figure = Figure((10.5, 3.7), layout="constrained")
    cmc, roc = figure.subplots(1, 2, sharey=True)
    ranks = max(5, *(sum(value < 100 - 1e-6 for value in result.main.cmc) + 1 for result in results))
    lines = []
    for result in results:
        shown = result.main.cmc[:ranks]
        lines += cmc.plot(range(1, len(shown) + 1), shown, marker=".")
        roc.plot([100 * rate for rate in result.main.roc], list(result.main.roc.values()))
    cmc.set(title="CMC", xlabel="Rank", ylabel="Probes whose person is within it (%)", ylim=(0, 102))
    cmc.xaxis.set_major_locator(MaxNLocator(integer=True))
    roc.set(title="ROC", xlabel="False-match rate (%)", ylabel="True-match rate (%)", xscale="log")
    roc.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    cmc.legend(lines, [_plain(result.method) for result in results], loc="lower right", frameon=False)
    for axes in (cmc, roc):
        axes.grid(alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
    return figure


def scatter(points: Mapping[str, Vectors], labels: Sequence[Label]) -> Figure:
    """A panel for each projection of the same samples, coloured by person and, where there are views, by view."""
    people = natsorted({label.person for label in labels})
    views = natsorted({label.view for label in labels})
    figure = Figure((10.5, 7.6 if len(views) > 1 else 4), layout="constrained")
    grid = figure.subplots(1 + (len(views) > 1), len(points), squeeze=False)
    for row, (title, names) in zip(grid, (("Person", people), ("View", views)), strict=False):
        for axes, (method, xy) in zip(row, points.items(), strict=True):
            handles = []
            for number, name in enumerate(names):
                chosen = xy[[(label.person if title == "Person" else label.view) == name for label in labels]]
                colour = colormaps["tab10"](number) if title == "Person" else colormaps["turbo"](number / len(names))
                marker = MARKERS[number % len(MARKERS)] if title == "Person" else "o"
                handles.append(axes.scatter(*chosen[:, :2].T, s=18, color=colour, marker=marker, alpha=0.8))
            axes.set(title=f"{method}, by {title.lower()}", xlabel="Axis 1", ylabel="Axis 2", xticks=[], yticks=[])
        texts = [_plain(angle(name) if title == "View" else name) for name in names]
        row[-1].legend(handles, texts, title=title, loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    return figure


def _plain(name: str) -> str:
    """The end of a name or path, as text that can be drawn."""
    name = "".join(character if character.isprintable() else "?" for character in name)
    return name if len(name) <= 28 else f"…{name[-27:]}"
