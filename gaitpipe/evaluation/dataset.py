"""A labelled data set in memory, with a count of what could not be used."""

import hashlib
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gaitpipe.config import Settings
from gaitpipe.datasets.cache import open_cache
from gaitpipe.datasets.layouts import Label
from gaitpipe.errors import InputError
from gaitpipe.evaluation.survey import Survey
from gaitpipe.records import Image
from gaitpipe.runner.reading import read_inputs
from gaitpipe.runner.workers import Advance


class Unused(NamedTuple):
    """An input that gave no GEI: it held no walk, or reading it `failed`."""

    source: str
    reason: str
    failed: bool


class Dataset(NamedTuple):
    """`geis` and `labels` have a row for each sample. `missing` counts sequences that the layout expects."""

    survey: Survey
    geis: Image
    labels: list[Label]
    unused: list[Unused]
    missing: int
    blank_frames: int
    copies: int
    cached: int
    seconds: float

    def summary(self) -> str:
        """One line on what was read and what was not."""
        failed = sum(item.failed for item in self.unused)
        counts = {
            "missing sequences": self.missing,
            "inputs with no walk": len(self.unused) - failed,
            "unreadable inputs": failed,
            "blank frames": self.blank_frames,
            "copies left out": self.copies,
            "names that do not fit the layout": len(self.survey.strays),
            "inputs from the cache": self.cached,
        }
        people = len({label.person for label in self.labels})
        notes = "".join(f"; {note}: {count:,}" for note, count in counts.items() if count)
        return f"{len(self.geis):,} GEIs of {people:,} people, laid out as {self.survey.layout.name}{notes}"


def read_dataset(
    survey: Survey, conditions: Sequence[str], settings: Settings, cache: Path | None, progress: Advance | None = None
) -> Dataset:
    """Read the inputs in `conditions`. A CASIA recording gives its longest walk, and any other each of its walks."""
    began = time.perf_counter()
    wanted = [(label, item) for label, item in survey.inputs if label.condition in conditions]
    with open_cache(cache, settings) as kept:
        gathered = list(read_inputs([item for _, item in wanted], settings, progress, cache=kept))
    samples: dict[tuple[str, bytes], tuple[Label, Image]] = {}
    unused, copies = [], 0
    for (label, item), got in zip(wanted, gathered, strict=True):
        if got.reason:
            unused.append(Unused(item.source, got.reason, got.failed))
        geis = [walk.gei for walk in sorted(got.walks, key=lambda walk: (walk.start or 0) - (walk.end or 0))]
        for gei in geis[:1] if survey.layout.sequences else geis:
            key = label.person, hashlib.sha256(gei).digest()  # a file that was saved twice would match itself
            copies += key in samples
            samples.setdefault(key, (label, gei))
    if not samples:
        raise InputError(f"no input of {survey.folder} gave a GEI; {unused[0].source}: {unused[0].reason}")
    labels, images = zip(*samples.values(), strict=True)
    blank_frames, cached = sum(got.blank_frames for got in gathered), sum(got.cached for got in gathered)
    missing, seconds = survey.missing(conditions), time.perf_counter() - began
    return Dataset(survey, np.array(images), list(labels), unused, missing, blank_frames, copies, cached, seconds)
