"""One method through one protocol: fit, embed, match, and sum up."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from natsort import natsorted

from gaitpipe.config import Settings
from gaitpipe.evaluation.decisions import Answer, Decisions, decide, tally
from gaitpipe.evaluation.methods import Method, fit_on
from gaitpipe.evaluation.metrics import Figures, Outcomes, figures, impostor_share, run_trial
from gaitpipe.evaluation.protocols import NORMAL, Split
from gaitpipe.models.features import Vectors
from gaitpipe.models.metric import euclidean
from gaitpipe.records import Image

EMBED_CHUNK = 512


class Result(NamedTuple):
    """One method on one condition. `matrix` is rank-1 in percent, a row per gallery view and a column per probe view.

    `figures` has the scopes "cross_view" and "same_view", as far as they occur, or "all" where views are not told
    apart. The first of them is the main one. A cell with no probe is None.
    """

    method: str
    condition: str
    gallery_views: list[str]
    probe_views: list[str]
    matrix: list[list[float | None]]
    figures: dict[str, Figures]
    decisions: Decisions | None = None

    @property
    def same_view(self) -> float | None:
        return self.figures["same_view"].rank1 if "same_view" in self.figures else None

    @property
    def cross_view(self) -> float | None:
        return self.figures["cross_view"].rank1 if "cross_view" in self.figures else None

    @property
    def main(self) -> Figures:
        return next(iter(self.figures.values()))


class Scored(NamedTuple):
    """A result for each condition, the seconds of each step, and the first fold's vector for each sample in a trial."""

    results: list[Result]
    seconds: dict[str, float]
    vectors: Vectors


def score(method: Method, geis: Image, split: Split, settings: Settings) -> Scored:
    """Run a method on GEIs of (n, rows, columns). Raises ModelError if it cannot be fitted."""
    seconds = dict.fromkeys(("fit", "embed", "match"), 0.0)

    @contextmanager
    def timed(step: str) -> Iterator[None]:
        began = time.perf_counter()
        yield
        seconds[step] += time.perf_counter() - began

    outcomes: list[Outcomes] = []
    answers: list[Answer] = []
    used = np.unique(np.concatenate([rows for fold in split.folds for trial in fold.trials for rows in trial[1:]]))
    first, share = None, impostor_share(split)
    for fold in split.folds:
        if method.trained or first is None:
            with timed("fit"):
                fitted = fit_on(method, geis, split.people, fold.training, settings.evaluation.mirror)
            with timed("embed"):
                chunks = np.split(used, range(EMBED_CHUNK, len(used), EMBED_CHUNK))
                embedded = np.concatenate([fitted.embed(geis[rows]) for rows in chunks])
                vectors = np.zeros((len(geis), embedded.shape[1]), np.float32)
                vectors[used] = embedded
            first = vectors if first is None else first
        with timed("match"):
            for trial in fold.trials:
                outcomes += run_trial(
                    vectors, fitted.model.distances if fitted.model else euclidean, trial, split, share
                )
                if fitted.model and split.recordings is not None:
                    answers += decide(fitted.model, geis, vectors, trial, split, settings.matching)
    with timed("match"):
        results = [
            _result(method.name, [o for o in outcomes if o.condition == condition], split, settings)._replace(
                decisions=tally([answer for answer in answers if answer.condition == condition])
            )
            for condition in sorted({o.condition for o in outcomes}, key=lambda name: (name not in NORMAL, name))
        ]
    assert first is not None
    return Scored(results, seconds, first)


def _result(method: str, outcomes: list[Outcomes], split: Split, settings: Settings) -> Result:
    cells: defaultdict[tuple[str, str], list[Outcomes]] = defaultdict(list)
    for outcome in outcomes:
        cells[outcome.gallery_view, outcome.probe_view].append(outcome)
    rows, columns = (natsorted({cell[axis] for cell in cells}) for axis in (0, 1))
    if settings.evaluation.protocol != "side-gallery":
        rows = columns = natsorted(set(split.views.tolist()))
    rank1 = {cell: 100 * float(np.mean(np.concatenate([o.ranks for o in cells[cell]]) == 1)) for cell in cells}
    scopes = {
        "cross_view": [cells[row, column] for row, column in cells if row != column],
        "same_view": [cells[row, column] for row, column in cells if row == column != ""],
        "all": [cells[row, column] for row, column in cells if row == column == ""],
    }
    rates = settings.evaluation.false_match_rates
    summed = {scope: figures(chosen, rates) for scope, chosen in scopes.items() if chosen}
    matrix = [[rank1.get((row, column)) for column in columns] for row in rows]
    return Result(method, outcomes[0].condition, rows, columns, matrix, summed)
