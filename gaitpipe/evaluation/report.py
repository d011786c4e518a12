"""The report: one HTML page that holds its own pictures."""

import io
import warnings
from base64 import b64encode
from collections.abc import Iterator
from html import escape
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from gaitpipe.errors import ModelError
from gaitpipe.evaluation import plots
from gaitpipe.evaluation.experiment import Evaluation
from gaitpipe.evaluation.methods import fit_on, method_named
from gaitpipe.evaluation.protocols import NORMAL
from gaitpipe.evaluation.tables import Table, has_views, percent, probes_name, summary_tables
from gaitpipe.files import written_whole

SCATTER_PEOPLE, MOST_UNUSED = 4, 200
_HEAD = """<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<style>
body { font: 15px/1.45 system-ui, sans-serif; color: #1d2329; max-width: 1180px; margin: auto; padding: 16px }
h1, li, figcaption { overflow-wrap: anywhere } h2 { margin-top: 1.6em; font-size: 1.2em }
caption, figcaption, .note { text-align: left; color: #55606b; padding-bottom: 4px }
figure { margin: 12px 0 0 } img { max-width: 100% } .row { display: flex; flex-wrap: wrap; gap: 4px 28px }
.figures { overflow-x: auto; margin: 1.4em 0 } table { border-collapse: collapse; min-width: min(100%, 560px) }
th, td { text-align: left; white-space: nowrap; padding: 3px 20px 3px 0; border-bottom: 1px solid #dde2e6 }
.number { text-align: right; font-variant-numeric: tabular-nums } .problem { padding: 8px 12px; background: #fdf0d9 }
</style>"""


def write_report(evaluation: Evaluation, path: Path) -> None:
    # Names are text, never formulas, and one in a script that the font lacks is no cause for a warning.
    with matplotlib.rc_context({"text.parse_math": False}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        title = escape(f"Evaluation of {evaluation.dataset.survey.folder.resolve().name}")
        page = "\n".join([_HEAD, f"<title>{title}</title><h1>{title}</h1>", *_sections(evaluation), "</html>"])
    with written_whole(path) as partial:
        partial.write_text(page, "utf-8", "backslashreplace")


def _sections(evaluation: Evaluation) -> Iterator[str]:
    results = evaluation.results
    yield f"<p>{escape(evaluation.dataset.summary())}.<br>{escape(evaluation.description())}.</p>"
    for method, reason in evaluation.failures.items():
        yield f'<p class="problem"><b>{escape(method)} could not be fitted:</b> {escape(reason)}.</p>'
    yield from map(_table, summary_tables(evaluation))
    if not evaluation.published:
        yield '<p class="note">This is not the paper\'s data and split, so its figures are not shown.</p>'
    for condition in dict.fromkeys(result.condition for result in results):
        chosen = [result for result in results if result.condition == condition]
        yield f"<h2>Probes: {escape(probes_name(condition))}</h2>"
        compared = probes_name(condition, next(iter(chosen[0].figures)))
        counts = f"{chosen[0].main.probes:,} searches for {chosen[0].main.people:,} people"
        yield _figure(plots.curves(chosen), f"CMC and ROC curves ({compared}): {counts}")
        yield '<div class="row">'
        for result in filter(has_views, chosen):
            same = f", {percent(result.same_view)}% in the same view" if result.same_view is not None else ""
            caption = f"{result.method}: rank-1 {percent(result.cross_view)}% across views{same}"
            yield _figure(plots.heat_map(result), caption)
        yield "</div>"
    yield "<h2>LDA against DLDA</h2>"
    yield _scatter(evaluation)
    dataset = evaluation.dataset
    left_out = [f"{item.source}: {item.reason}" for item in dataset.unused]
    left_out += [f"{source}: its name does not fit the layout" for source in dataset.survey.strays]
    if left_out:
        yield f"<h2>Left out</h2><details><summary>Inputs that gave no GEI: {len(left_out):,}</summary><ul>"
        yield from (f"<li>{escape(line)}" for line in left_out[:MOST_UNUSED])
        yield "</ul></details>"


def _scatter(evaluation: Evaluation) -> str:
    """The paper's Figures 5 and 6: a few tested people's normal walks on each projection's first two axes."""
    dataset, split = evaluation.dataset, evaluation.split
    fold = split.folds[0]
    rows = np.unique(np.concatenate([rows for trial in fold.trials for rows in trial[1:]]))
    rows = rows[np.isin(split.conditions[rows], NORMAL)]
    rows = rows[np.isin(split.people[rows], np.unique(split.people[rows])[:SCATTER_PEOPLE])]
    points = {}
    try:
        for title, name in (("PCA + LDA", "pca-lda"), ("DLDA", "dlda")):
            if name in evaluation.scored:
                points[title] = evaluation.scored[name].vectors[rows]
            elif len(rows):
                mirror = evaluation.settings.evaluation.mirror
                fitted = fit_on(method_named(name), dataset.geis, split.people, fold.training, mirror)
                points[title] = fitted.embed(dataset.geis[rows])
    except ModelError as error:
        return f'<p class="note">Not drawn: {escape(str(error))}.</p>'
    if not len(rows) or min(xy.shape[1] for xy in points.values()) < 2:
        return '<p class="note">Not drawn: two axes need normal walks of at least 3 people to train on.</p>'
    seen = "They were among the people" if split.train_people is None else "They were not"
    caption = (
        f"GEIs of {len(np.unique(split.people[rows]))} people on the two most discriminant axes. {seen} trained on. "
        "A projection that serves all views gathers the points by person, not by view."
    )
    return _figure(plots.scatter(points, [dataset.labels[row] for row in rows]), caption)


def _table(table: Table) -> str:
    rows = (
        "".join(f"<{tag}{' class=number' * (n >= table.labels)}>{escape(cell)}" for n, cell in enumerate(row))
        for tag, row in zip(["th"] + ["td"] * len(table.rows), table.rows, strict=False)
    )
    return f'<div class="figures"><table><caption>{escape(table.title)}</caption><tr>{"<tr>".join(rows)}</table></div>'


def _figure(figure: Figure, caption: str) -> str:
    figure.savefig(buffer := io.BytesIO(), format="png", dpi=150, metadata={"Software": None})
    source = f"data:image/png;base64,{b64encode(buffer.getvalue()).decode()}"
    image = f'<img alt="{escape(caption)}" width="{round(96 * figure.get_figwidth())}" src="{source}">'
    return f"<figure><figcaption>{escape(caption)}</figcaption>{image}</figure>"
