"""An evaluation's figures as rows of text, for the terminal and the report alike, and as JSON lines."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from gaitpipe.evaluation.experiment import Evaluation
from gaitpipe.evaluation.metrics import Figures
from gaitpipe.evaluation.scoring import Result
from gaitpipe.lines import rounded

CONDITIONS = {"nm": "normal", "bg": "bag", "cl": "coat", "fn": "normal", "fq": "fast", "fs": "slow", "fb": "bag"}
SCOPES = {"cross_view": "across views", "same_view": "same view", "all": ""}


class Table(NamedTuple):
    """The first row is the heading, and the first `labels` columns hold words."""

    title: str
    rows: list[list[str]]
    labels: int = 1

    def lines(self) -> Iterator[str]:
        widths = [max(map(len, column)) for column in zip(*self.rows, strict=True)]
        yield self.title
        for row in self.rows:
            cells = (f"{c:{'<' if n < self.labels else '>'}{widths[n]}}" for n, c in enumerate(row))
            yield "  " + "  ".join(cells).rstrip()


def percent(value: float | None) -> str:
    return "-" if value is None else f"{value:.1f}"


def angle(view: str) -> str:
    return f"{view}°" if view.isdigit() else view


def probes_name(condition: str, scope: str = "all") -> str:
    return ", ".join(filter(None, (CONDITIONS.get(condition, condition), SCOPES[scope])))


def has_views(result: Result) -> bool:
    return len(result.probe_views) > 1


def matrix_table(result: Result) -> Table:
    rows = [[angle(view), *map(percent, row)] for view, row in zip(result.gallery_views, result.matrix, strict=True)]
    title = f"{result.method}, {probes_name(result.condition)}: rank-1 in %, gallery views down and probe views across"
    return Table(title, [["", *map(angle, result.probe_views)], *rows])


def figures_table(evaluation: Evaluation) -> Table:
    rates = dict.fromkeys(evaluation.settings.evaluation.false_match_rates)
    rows = [["Probes", "Method", "Rank-1", "Rank-5", "EER", *(f"TMR at {100 * rate:g}%" for rate in rates)]]
    by_probes: defaultdict[str, list[tuple[str, Figures]]] = defaultdict(list)
    for result in evaluation.results:
        for scope, figures in result.figures.items():
            by_probes[probes_name(result.condition, scope)].append((result.method, figures))
    for probes, methods in by_probes.items():
        for position, (method, f) in enumerate(methods):
            ranks = (f.rank1, f.rank1_interval), (f.rank5, f.rank5_interval)
            rows.append(
                ["" if position else probes, method]
                + [f"{value:.1f} ({low:.0f}-{high:.0f})" for value, (low, high) in ranks]
                + [percent(value) for value in (f.equal_error_rate, *f.true_match_rates.values())]
            )
    title = "In %, with 95% intervals over people. EER: equal error rate. TMR: true-match rate at a false-match rate"
    return Table(title, rows, 2)


def decisions_table(evaluation: Evaluation) -> Table:
    rows = [["Method", "Probes", "Tried", "Named rightly", "Named wrongly", "Unknown", "Strangers named"]]
    for result in evaluation.results:
        if d := result.decisions:
            shares = d.named_rightly, d.named_wrongly, abs(100 - d.named_rightly - d.named_wrongly), d.strangers_named
            rows.append([result.method, probes_name(result.condition), str(d.probes), *map(percent, shares)])
    rate = evaluation.settings.matching.false_match_rate
    return Table(f"What identify would answer, in %, at a false-match rate of {100 * rate:g}%", rows, 2)


def paper_table(evaluation: Evaluation) -> Table:
    rows = [["Table", "Method", "Probes", "Paper", "Ours"]]
    for paper in evaluation.published:
        for ours in (r for r in evaluation.results if (r.method, r.condition) == (paper.method, "nm")):
            pairs = {"across views": (paper.cross_view, ours.cross_view)}
            if paper.same_view:
                pairs["same view"] = paper.same_view, ours.same_view
            pairs |= zip(map(angle, ours.probe_views), zip(paper.by_view, ours.matrix[0], strict=False), strict=False)
            rows += [[paper.table, paper.method, probes, *map(percent, pair)] for probes, pair in pairs.items()]
    return Table("Rank-1 in %, beside the paper's on the whole of CASIA-B", rows, 3)


def time_table(evaluation: Evaluation) -> Table:
    rows = [
        [name, *(f"{value:.2f}" for value in scored.seconds.values())] for name, scored in evaluation.scored.items()
    ]
    title = f"Seconds for each step, after {evaluation.dataset.seconds:.1f} to read the GEIs"
    return Table(title, [["Method", "Fit", "Embed", "Match"], *rows])


def summary_tables(evaluation: Evaluation) -> list[Table]:
    tables = (make(evaluation) for make in (figures_table, decisions_table, paper_table, time_table))
    return [table for table in tables if len(table.rows) > 1]


def result_line(evaluation: Evaluation, result: Result) -> dict[str, Any]:
    """The JSON line of one method and condition. The main scope's figures are at its top level."""
    scope, *others = result.figures
    paper = [p for p in evaluation.published if (p.method, "nm") == (result.method, result.condition)]
    return {
        "method": result.method,
        "condition": result.condition,
        "same_view": rounded(result.same_view, 2),
        "cross_view": rounded(result.cross_view, 2),
        "matrix": [[rounded(cell, 2) for cell in row] for row in result.matrix],
        "gallery_views": result.gallery_views,
        "probe_views": result.probe_views,
        "protocol": evaluation.settings.evaluation.protocol,
        "scope": scope,
        **_figures_line(result.main),
        "other_scopes": {name: _figures_line(result.figures[name]) for name in others},
        "decisions": result.decisions and {key: round(value, 2) for key, value in result.decisions._asdict().items()},
        "paper": paper[0]._asdict() if paper else None,
        "seconds": {step: round(value, 3) for step, value in evaluation.scored[result.method].seconds.items()},
    }


def _figures_line(figures: Figures) -> dict[str, Any]:
    return {
        "probes": figures.probes,
        "people": figures.people,
        "rank1": round(figures.rank1, 2),
        "rank1_interval": [round(value, 2) for value in figures.rank1_interval],
        "rank5": round(figures.rank5, 2),
        "rank5_interval": [round(value, 2) for value in figures.rank5_interval],
        "equal_error_rate": round(figures.equal_error_rate, 2),
        "true_match_rates": {f"{rate:g}": rounded(value, 2) for rate, value in figures.true_match_rates.items()},
    }
