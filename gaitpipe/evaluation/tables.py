"""An evaluation's figures as rows of text, for the terminal and the report alike, and as JSON lines."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec
from tabulate import tabulate

from gaitpipe.config import DEFAULTS
from gaitpipe.evaluation.experiment import Evaluation
from gaitpipe.evaluation.intervals import Interval
from gaitpipe.evaluation.metrics import Figures
from gaitpipe.evaluation.scoring import Result

CONDITIONS = {"nm": "normal", "bg": "bag", "cl": "coat", "fn": "normal", "fq": "fast", "fs": "slow", "fb": "bag"}
SCOPES = {"cross_view": "across views", "same_view": "same view", "all": ""}
EMPTY = "-"
MAX_NAMES = 12
_ALWAYS_SHOWN = ("segmenter", "fps", "false_match_rate", "neighbors", "closed_set", "protocol", "mirror")


class Table(NamedTuple):
    """The first row is the heading, and the first `labels` columns hold words. `empty` explains an empty cell."""

    title: str
    rows: list[list[str]]
    labels: int = 1
    empty: str = ""

    @property
    def note(self) -> str:
        return f"{EMPTY} : {self.empty}" if any(EMPTY in row for row in self.rows) and self.empty else ""

    def lines(self) -> list[str]:
        sides = ["left" if column < self.labels else "right" for column in range(len(self.rows[0]))]
        body = tabulate(self.rows, tablefmt="plain", colalign=sides, disable_numparse=True).splitlines()
        return [self.title, *(f"  {line}" for line in (*body, self.note) if line)]


def percent(value: float | None, spread: Interval | None = None) -> str:
    return EMPTY if value is None else f"{value:.1f}" + (f" ({spread[0]:.0f}-{spread[1]:.0f})" if spread else "")


def angle(view: str) -> str:
    return f"{view}°" if view.isdigit() else view


def probes_name(condition: str, scope: str = "all") -> str:
    condition = CONDITIONS.get(condition, condition)
    return ", ".join(filter(None, (condition, SCOPES[scope]))).removeprefix("all, ")


def has_views(result: Result) -> bool:
    return len(result.probe_views) > 1


def untested_lines(evaluation: Evaluation) -> list[str]:
    people = defaultdict(list)
    for person, reason in evaluation.untested.items():
        people[reason].append(person)
    return [
        f"Never tested ({reason}): {', '.join(names[:MAX_NAMES])}"
        + (f" and {len(names) - MAX_NAMES:,} more" if names[MAX_NAMES:] else "")
        for reason, names in people.items()
    ]


def matrix_table(result: Result) -> Table:
    row_means, column_means = result.view_means()
    rows = [["", *map(angle, result.probe_views), "Mean"]]
    for view, cells, mean in zip(result.gallery_views, result.matrix, row_means, strict=True):
        rows.append([angle(view), *map(percent, [*cells, mean])])
    if len(result.matrix) > 1:
        rows.append(["Mean", *map(percent, [*column_means, result.cross_view])])
    title = (
        f"{result.method}, {probes_name(result.condition)}: rank-1 in %, gallery views down and probe views across. "
        "Means leave out the same view"
    )
    return Table(title, rows, 1, "nobody who was enrolled from that view has another recording from this one")


def _by_probes(evaluation: Evaluation, decided: bool = False) -> Iterator[tuple[list[str], Figures]]:
    """Each scope's figures after their two labels, with the methods that met the same probes together."""
    grouped = defaultdict(list)
    for result in evaluation.results:
        for scope, figures in result.figures.items():
            if figures.decisions or not decided:
                grouped[probes_name(result.condition, scope)].append((result.method, figures))
    for probes, methods in grouped.items():
        for position, (method, figures) in enumerate(methods):
            yield ["" if position else probes, method], figures


def figures_table(evaluation: Evaluation) -> Table:
    rates = [f"{100 * rate:g}%" for rate in dict.fromkeys(evaluation.settings.evaluation.false_match_rates)]
    rows = [["Probes", "Method", "Rank-1", "Rank-5", "EER", *(f"TMR {rate}" for rate in rates)]]
    rows[0] += [f"DIR {rate}" for rate in rates[:1]]
    for labels, f in _by_probes(evaluation):
        errors = f.equal_error_rate, *f.true_match_rates.values(), *list(f.open_set_rates.values())[:1]
        rows.append([*labels, percent(f.rank1, f.rank1_interval), percent(f.rank5, f.rank5_interval)])
        rows[-1] += map(percent, errors)
    if all(row[3] == EMPTY for row in rows[1:]):
        rows = [row[:3] + row[4:] for row in rows]
    title = (
        "Nearest neighbour, in %, with 95% intervals over people. EER: equal error rate. "
        "TMR: true matches at that rate of false ones. DIR: right names at that rate of named strangers"
    )
    return Table(title, rows, 2, "too few people or probes to measure that")


def decisions_table(evaluation: Evaluation) -> Table:
    names = {"named_rightly": "Named rightly", "likely_rightly": '"Probably", rightly'}
    names |= {"named_wrongly": "Named wrongly", "strangers_named": "Strangers named"}
    rows = [["Probes", "Method", "Tried", *names.values(), "Probabilities off by"]]
    for labels, figures in _by_probes(evaluation, decided=True):
        d = figures.decisions
        assert d
        shares = (percent(getattr(d, name), d.intervals.get(name)) for name in names)
        rows.append([*labels, f"{d.probes:,}", *shares, percent(d.calibration_error)])
    matching = evaluation.settings.matching
    how = (
        "with --closed-set" if matching.closed_set else f"at a false-match rate of {100 * matching.false_match_rate:g}%"
    )
    return Table(f"What identify would answer, in %, {how}", rows, 2, "a closed set has no strangers")


def reliability_table(evaluation: Evaluation) -> Table:
    rows = [["Probes", "Method", "Probability", "Answers", "Mean", "Right"]]
    for labels, figures in _by_probes(evaluation, decided=True):
        for position, band in enumerate(figures.decisions.reliability if figures.decisions else ()):
            measured = percent(band.mean_probability), percent(band.right, band.right_interval)
            rows.append(
                [*(["", ""] if position else labels), f"{band.low:.0f} to {band.high:.0f}", f"{band.answers:,}"]
            )
            rows[-1] += measured
    return Table("The first candidate's probability, and how often they were the walker, in %", rows, 3)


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
    title = f"Seconds for each step, after {evaluation.dataset.seconds:.1f} to read the walks"
    return Table(title, [["Method", "Fit", "Embed", "Match"], *rows])


def settings_table(evaluation: Evaluation) -> Table:
    used, usual = msgspec.to_builtins(evaluation.settings), msgspec.to_builtins(DEFAULTS)
    rows = [
        [f"{section}.{key}", "unset" if value is None else msgspec.json.encode(value).decode()]
        for section in used.keys() - {"live", "batch"}
        for key, value in used[section].items()
        if key in _ALWAYS_SHOWN or value != usual[section][key]
    ]
    return Table("Every other setting has its default", [["Setting", "Value"], *sorted(rows)], 2)


def summary_tables(evaluation: Evaluation) -> list[Table]:
    tables = (make(evaluation) for make in (decisions_table, figures_table, paper_table))
    return [table for table in tables if len(table.rows) > 1]


def result_line(evaluation: Evaluation, result: Result) -> dict[str, Any]:
    """The JSON line of one method and condition. The main scope's figures are at its top level."""
    scope, *others = result.figures
    paper = [p for p in evaluation.published if (p.method, "nm") == (result.method, result.condition)]
    gallery_means, probe_means = result.view_means()
    line = {
        **{name: getattr(result, name) for name in ("method", "condition", "same_view", "cross_view", "matrix")},
        "gallery_views": result.gallery_views,
        "probe_views": result.probe_views,
        "gallery_view_means": gallery_means,
        "probe_view_means": probe_means,
        "layout": evaluation.dataset.survey.layout.name,
        "protocol": evaluation.settings.evaluation.protocol,
        "scope": scope,
        **result.main._asdict(),
        "other_scopes": {name: result.figures[name] for name in others},
        "paper": paper[0] if paper else None,
        "seconds": evaluation.scored[result.method].seconds,
    }
    return dict(_plain(line))


def _plain(value: Any) -> Any:
    """Records as dictionaries without their curves, rates as keys in text, and numbers to two places."""
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {str(key): _plain(one) for key, one in value.items() if key not in ("cmc", "roc")}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return round(float(value), 2) if isinstance(value, float) else value
