"""One method through one protocol: fit, embed, match, and sum up."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from natsort import natsorted

from gaitpipe.config import Settings
from gaitpipe.evaluation.decisions import Answer, Decisions, chosen_searches, decide, tally
from gaitpipe.evaluation.methods import Fitted, Method, fit_on
from gaitpipe.evaluation.metrics import Figures, Outcomes, figures, impostor_share, run_trial
from gaitpipe.evaluation.protocols import ALL_VIEWS, NORMAL, Rows, Split
from gaitpipe.matching.facts import Facts, facts_of
from gaitpipe.models.features import Vectors
from gaitpipe.records import Walk

CHUNK_WALKS = 512


class Result(NamedTuple):
    """One method on one condition. `matrix` is rank-1 in percent, a row per gallery view and a column per probe view.

    `figures` has the scopes "all" (a gallery of every view), "cross_view" and "same_view", as far as they occur. The
    first of them is the main one. A cell with no probe is None.
    """

    method: str
    condition: str
    gallery_views: list[str]
    probe_views: list[str]
    matrix: list[list[float | None]]
    figures: dict[str, Figures]

    @property
    def same_view(self) -> float | None:
        return self.figures["same_view"].rank1 if "same_view" in self.figures else None

    @property
    def cross_view(self) -> float | None:
        return self.figures["cross_view"].rank1 if "cross_view" in self.figures else None

    @property
    def main(self) -> Figures:
        return next(iter(self.figures.values()))

    @property
    def decisions(self) -> Decisions | None:
        return self.main.decisions

    def view_means(self) -> tuple[list[float | None], list[float | None]]:
        """The mean of each row and of each column, without the cell of the same view."""
        cells = np.array(self.matrix, float)
        cells[np.equal.outer(self.gallery_views, self.probe_views)] = np.nan

        def means(lines: Vectors) -> list[float | None]:
            return [None if np.isnan(line).all() else float(np.nanmean(line)) for line in lines]

        return means(cells), means(cells.T)


class Scored(NamedTuple):
    """A result for each condition, and the seconds of each step."""

    results: list[Result]
    seconds: dict[str, float]


def score(
    method: Method,
    walks: Sequence[Walk],
    split: Split,
    settings: Settings,
    advance: Callable[[float], object] = lambda amount: None,
) -> Scored:
    """Run a method, or raise ModelError if it cannot be fitted. The amounts that `advance` is told add up to 1."""
    seconds = dict.fromkeys(("fit", "embed", "match"), 0.0)

    @contextmanager
    def timed(step: str) -> Iterator[None]:
        began = time.perf_counter()
        yield
        seconds[step] += time.perf_counter() - began

    outcomes: list[Outcomes] = []
    answers: list[Answer] = []
    used = np.unique(np.concatenate([rows for trial in split.trials for rows in trial[1:]]))
    fitted, share, fits = None, impostor_share(split), len(split.folds) if method.trained else 1
    for fold, searches in zip(split.folds, chosen_searches(split), strict=True):
        if method.trained or fitted is None:
            with timed("fit"):
                fitted = fit_on(method, walks, split.people, fold.training, settings.evaluation.mirror)
            with timed("embed"):
                vectors, facts = _embedded(fitted, walks, used, lambda part: advance(part / fits / 2))
        with timed("match"):
            for trial, search in zip(fold.trials, searches, strict=True):
                outcomes += run_trial(vectors, fitted.distances, trial, split, share)
                if fitted.model:
                    answers += decide(fitted.model, walks, vectors, facts, search, split, settings.matching)
                advance(1 / len(split.trials) / 2)
    with timed("match"):
        decided = tally(answers)
        results = [
            _result(method.name, [o for o in outcomes if o.condition == condition], decided, split, settings)
            for condition in sorted({o.condition for o in outcomes}, key=lambda name: (name not in NORMAL, name))
        ]
    return Scored(results, seconds)


def _embedded(
    fitted: Fitted, walks: Sequence[Walk], used: Rows, advance: Callable[[float], object]
) -> tuple[Vectors, Facts]:
    """A vector and the facts for every sample, of which only the `used` are filled in."""
    arrays: list[Vectors] = []
    for rows in np.split(used, range(CHUNK_WALKS, len(used), CHUNK_WALKS)):
        chunk = [walks[row] for row in rows]
        parts = fitted.embed(chunk), facts_of(chunk)
        arrays = arrays or [np.zeros((len(walks), part.shape[1]), np.float32) for part in parts]
        arrays[0][rows], arrays[1][rows] = parts
        advance(len(rows) / len(used))
    return arrays[0], arrays[1]


def _result(
    method: str, outcomes: list[Outcomes], decided: dict[tuple[str, str], Decisions], split: Split, settings: Settings
) -> Result:
    condition = outcomes[0].condition
    cells: defaultdict[tuple[str, str], list[Outcomes]] = defaultdict(list)
    for outcome in outcomes:
        cells[outcome.gallery_view, outcome.probe_view].append(outcome)
    by_view = [cell for cell in cells if cell[0] != ALL_VIEWS]
    rows = columns = natsorted(set(split.views.tolist())) if by_view else [ALL_VIEWS]
    if settings.evaluation.protocol == "side-gallery":
        rows, columns = (natsorted({cell[axis] for cell in cells}) for axis in (0, 1))
    rank1 = {cell: 100 * float(np.mean(np.concatenate([o.ranks for o in cells[cell]]) == 1)) for cell in cells}
    scopes = {
        "all": [cells[cell] for cell in cells if cell[0] == ALL_VIEWS],
        "cross_view": [cells[row, column] for row, column in by_view if row != column],
        "same_view": [cells[row, column] for row, column in by_view if row == column],
    }
    summed = {
        scope: figures(chosen, settings.evaluation.false_match_rates)._replace(
            decisions=decided.get((condition, scope))
        )
        for scope, chosen in scopes.items()
        if chosen
    }
    matrix = [[rank1.get((row, column)) for column in columns] for row in rows]
    return Result(method, condition, rows, columns, matrix, summed)
