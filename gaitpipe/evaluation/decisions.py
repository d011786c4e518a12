"""What `identify` would have answered, with its own threshold: for the enrolled, and for strangers."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gaitpipe.config import MatchingSettings
from gaitpipe.evaluation.protocols import Rows, Split, Trial
from gaitpipe.matching.matcher import Matcher
from gaitpipe.models.features import Vectors
from gaitpipe.models.model import Model
from gaitpipe.records import Image, Walk

MOST_PROBES = 100  # of a fold and condition: each takes two galleries of its own


class Answer(NamedTuple):
    condition: str
    right: bool
    wrong: bool
    stranger_named: bool


class Decisions(NamedTuple):
    """Percentages of `probes`. The rest of them were unknown. A stranger is a probe whose person was taken out."""

    probes: int
    named_rightly: float
    named_wrongly: float
    strangers_named: float


def decide(
    model: Model, geis: Image, vectors: Vectors, trial: Trial, split: Split, settings: MatchingSettings
) -> Iterator[Answer]:
    """Identify probes, evenly chosen, against all but their own recording and then against all but their person."""
    assert split.recordings is not None
    people, recordings = split.people[trial.gallery], split.recordings[trial.gallery]

    def name(probe: int, rows: Rows) -> str | None:
        matcher = Matcher(model, list(map(str, split.people[rows].tolist())), rows.tolist(), vectors[rows])
        return matcher.match(Walk(geis[probe]), settings).person

    for condition in np.unique(split.conditions[trial.probes]).tolist():
        probes = trial.probes[split.conditions[trial.probes] == condition]
        for probe in probes[np.linspace(0, len(probes) - 1, min(len(probes), MOST_PROBES)).round().astype(int)]:
            own = str(split.people[probe])
            enrolled = name(probe, trial.gallery[recordings != split.recordings[probe]])
            stranger = name(probe, trial.gallery[people != split.people[probe]])
            yield Answer(condition, enrolled == own, enrolled not in (own, None), stranger is not None)


def tally(answers: list[Answer]) -> Decisions | None:
    if not answers:
        return None
    return Decisions(len(answers), *(100 * np.mean([answer[1:] for answer in answers], axis=0)).tolist())
