"""The report's figures. They are drawn without pyplot, so a caller's own plots and back end are left alone."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator
from natsort import natsorted

from gaitpipe.datasets.layouts import Label
from gaitpipe.evaluation.scoring import Result
from gaitpipe.evaluation.tables import SCOPES, angle
from gaitpipe.models.features import Vectors

MARKERS = "ox^s+"


def heat_map(result: Result) -> Figure:
    """Rank-1 for each pair of views, with the means of the rows and columns in the margins."""
    row_means, column_means = result.view_means()
    cells = [[*row, mean] for row, mean in zip(result.matrix, row_means, strict=True)]
    values = np.array(cells + [[*column_means, result.cross_view]] * (len(cells) > 1), float)
    rows, columns = values.shape
    figure = Figure(
        (np.clip(1.1 + 0.37 * columns, 3.8, 12), np.clip(0.8 + 0.32 * rows, 1.3 + 1.7 * (rows > 1), 12)),
        layout="constrained",
    )
    axes = figure.subplots()
    axes.imshow(values, cmap="Blues", vmin=0, vmax=100, aspect="auto")
    for (row, column), value in np.ndenumerate(values if columns <= 24 else np.empty((0, 0))):
        text = "-" if np.isnan(value) else f"{value:.0f}"
        axes.text(column, row, text, ha="center", va="center", size=9, color="white" if value > 55 else "black")
    axes.set_xticks(range(columns), [*map(angle, result.probe_views), "Mean"], size=8)
    axes.set_yticks(range(rows), [*map(angle, result.gallery_views), "Mean"][:rows], size=8)
    axes.axvline(columns - 1.5, color="white", linewidth=4)
    if rows > 1:
        axes.axhline(rows - 1.5, color="white", linewidth=4)
    axes.set(xlabel="Probe view", ylabel="Gallery view")
    axes.spines[:].set_visible(False)
    return figure


def reliability(result: Result) -> Figure:
    """How often the first candidate was the walker, against their probability. True ones lie on the diagonal."""
    figure = Figure((4.4, 3.7), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 100], [0, 100], color="grey", linewidth=0.8)
    for scope, figures in result.figures.items():
        if bands := figures.decisions and figures.decisions.reliability:
            said, right, *spread = np.array([(b.mean_probability, b.right, *b.right_interval) for b in bands]).T
            axes.errorbar(said, right, np.abs(spread - right), marker="o", elinewidth=0.6, label=SCOPES[scope] or "all")
    axes.set(xlabel="Probability given (%)", ylabel="Right (%), with 95% intervals", xlim=(-3, 103), ylim=(-3, 103))
    axes.legend(loc="upper left", frameon=False)
    axes.spines[["top", "right"]].set_visible(False)
    return figure


def curves(results: Sequence[Result]) -> Figure:
    """CMC and ROC curves of one condition, a line for each method."""
    figure = Figure((10.5, 3.7), layout="constrained")
    cmc, roc = figure.subplots(1, 2, sharey=True)
    ranks = max(5, *(sum(value < 100 - 1e-6 for value in result.main.cmc) + 1 for result in results))
    ranks, lines = min(ranks, results[0].main.enrolled), []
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
