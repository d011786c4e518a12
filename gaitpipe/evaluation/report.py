"""The report: one HTML page that holds its own pictures."""

import warnings
from collections.abc import Iterator
from importlib.metadata import version
from typing import NamedTuple

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from gaitpipe.errors import ModelError
from gaitpipe.evaluation import plots, tables
from gaitpipe.evaluation.dataset import at_rows
from gaitpipe.evaluation.experiment import Evaluation
from gaitpipe.evaluation.methods import as_method, fit_on
from gaitpipe.evaluation.protocols import NORMAL
from gaitpipe.rendering.html import render_html

SCATTER_PEOPLE, MAX_SCATTER_TRAINING_PEOPLE = 4, 124
MAX_LISTED = 200


class Plot(NamedTuple):
    """Without a `figure`, the caption says why."""

    figure: Figure | None
    caption: str


def report_page(evaluation: Evaluation) -> bytes:
    dataset = evaluation.dataset
    left_out = [f"{item.source}: {item.reason}" for item in dataset.unused]
    left_out += [f"{source}: its name does not fit the layout" for source in dataset.survey.strays]
    conditions = dict.fromkeys(result.condition for result in evaluation.results)
    # Names are text, never formulas, and one in a script that the font lacks is no cause for a warning.
    with matplotlib.rc_context({"text.parse_math": False}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        return render_html(
            "report.html",
            title=f"Evaluation of {dataset.survey.folder.resolve().name}",
            evaluation=evaluation,
            untested=tables.untested_lines(evaluation),
            tables=tables.summary_tables(evaluation),
            sections={tables.probes_name(name): list(_plots(evaluation, name)) for name in conditions},
            scatter=_scatter(evaluation),
            left_out=left_out,
            max_listed=MAX_LISTED,
            reliability=tables.reliability_table(evaluation),
            times=tables.time_table(evaluation),
            settings=tables.settings_table(evaluation),
            version=version("gaitpipe"),
        )


def _plots(evaluation: Evaluation, condition: str) -> Iterator[Plot]:
    results = [result for result in evaluation.results if result.condition == condition]
    scope, main = next(iter(results[0].figures.items()))
    counts = f"{main.probes:,} searches for {main.people:,} people"
    yield Plot(plots.curves(results), f"CMC and ROC curves ({tables.probes_name(condition, scope)}): {counts}")
    for result in filter(tables.has_views, results):
        means = {"across views": result.cross_view, "in the same view": result.same_view}
        ranks = ", ".join(f"{value:.1f}% {where}" for where, value in means.items() if value is not None)
        yield Plot(plots.heat_map(result), f"{result.method}: rank-1 {ranks}")
    for result in results:
        if result.decisions:
            yield Plot(plots.reliability(result), f"{result.method}: are the probabilities true?")


def _scatter(evaluation: Evaluation) -> Plot:
    """The paper's Figures 5 and 6: a few tested people's normal walks on each projection's first two axes."""
    dataset, split = evaluation.dataset, evaluation.split
    fold = split.folds[0]
    rows = np.unique(np.concatenate([rows for trial in fold.trials for rows in trial[1:]]))
    rows = rows[np.isin(split.conditions[rows], NORMAL)]
    rows, training = (
        some[np.isin(split.people[some], np.unique(split.people[some])[:count])]
        for some, count in ((rows, SCATTER_PEOPLE), (fold.training, MAX_SCATTER_TRAINING_PEOPLE))
    )
    if not len(rows) or len(np.unique(split.people[training])) < 3:
        return Plot(None, "Not drawn: two axes need 3 people's normal walks to train on, and a method that is trained.")
    points = {}
    try:
        for title, name in (("PCA + LDA", "pca-lda"), ("DLDA", "dlda")):
            fitted = fit_on(
                as_method(name), dataset.walks, split.people, training, evaluation.settings.evaluation.mirror
            )
            points[title] = fitted.embed(at_rows(dataset.walks, rows))
    except ModelError as error:
        return Plot(None, f"Not drawn: {error}.")
    if min(xy.shape[1] for xy in points.values()) < 2:
        return Plot(None, "Not drawn: these training walks give fewer than two axes.")
    seen = "They were not" if evaluation.partition else "They were among the people"
    caption = (
        f"GEIs of {len(np.unique(split.people[rows]))} people on the two most discriminant axes. {seen} trained on. "
        "A projection that serves all views gathers the points by person, not by view."
    )
    labels = [dataset.labels[row]._replace(view=str(split.views[row])) for row in rows]
    return Plot(plots.scatter(points, labels), caption)
