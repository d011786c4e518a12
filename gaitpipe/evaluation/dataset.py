"""A labelled data set in memory, with a count of what could not be used."""

import hashlib
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from gaitpipe.config import Settings
from gaitpipe.datasets.cache import open_cache
from gaitpipe.datasets.layouts import Label
from gaitpipe.errors import InputError
from gaitpipe.evaluation.survey import Labelled, Survey
from gaitpipe.matching.doubts import two_people
from gaitpipe.packing import pack_walk, unpack_walk
from gaitpipe.records import Walk
from gaitpipe.runner.reading import read_inputs


class LazyWalks(Sequence[Walk]):
    """`make(key)` for each of `keys`, made when asked for. A large data set's walks do not fit in memory unpacked."""

    def __init__(self, keys: Any, make: Callable[[Any], Walk]) -> None:
        self._keys, self._make = keys, make

    def __len__(self) -> int:
        return len(self._keys)

    def __getitem__(self, index: Any) -> Any:
        keys = self._keys[index]
        return list(map(self._make, keys)) if isinstance(index, slice) else self._make(keys)


def at_rows(walks: Sequence[Walk], rows: Iterable[int]) -> Sequence[Walk]:
    return LazyWalks(rows, walks.__getitem__)


class Unused(NamedTuple):
    """An input that gave no walk: it held none or several people's, or reading it `failed`."""

    source: str
    reason: str
    failed: bool


class Dataset(NamedTuple):
    """`walks` and `labels` have an entry for each sample. `missing` counts sequences that the layout expects."""

    survey: Survey
    walks: Sequence[Walk]
    labels: list[Label]
    unused: Sequence[Unused] = ()
    missing: int = 0
    blank_frames: int = 0
    copies: int = 0
    cached: int = 0
    seconds: float = 0.0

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
        return f"{len(self.walks):,} walks of {people:,} people, laid out as {self.survey.layout.name}{notes}"


def read_dataset(
    survey: Survey,
    wanted: Sequence[Labelled],
    settings: Settings,
    cache_folder: Path | None,
    advance: Callable[[float], object] | None = None,
) -> Dataset:
    """Read some of a survey's inputs. One of a published data set gives its longest walk, and any other every walk."""
    began = time.perf_counter()
    packed, labels, unused, seen = [], [], [], set()
    blank_frames = copies = cached = 0
    with (
        open_cache(cache_folder, settings) as cache,
        closing(read_inputs([item for _, item in wanted], settings, advance, cache=cache)) as readings,
    ):
        for (label, item), reading in zip(wanted, readings, strict=True):
            blank_frames, cached = blank_frames + reading.blank_frames, cached + reading.cached
            crowded = None if survey.layout.sequences else two_people(reading.walks, None)
            if reason := reading.reason or crowded:
                unused.append(Unused(item.source, reason, reading.failed))
            if crowded:
                continue
            walks = sorted(reading.walks, key=lambda walk: (walk.start or 0) - (walk.end or 0))
            for walk in walks[:1] if survey.layout.sequences else walks:
                key = (
                    label.person,
                    hashlib.sha256(walk.gei.data).digest(),
                )  # a file that was saved twice would match itself
                if key in seen:
                    copies += 1
                    continue
                seen.add(key)
                packed.append(pack_walk(walk))
                labels.append(label)
    if not packed:
        raise InputError(f"no input of {survey.folder} gave a walk; {unused[0].source}: {unused[0].reason}")
    missing, seconds = survey.missing([label for label, _ in wanted]), time.perf_counter() - began
    return Dataset(
        survey, LazyWalks(packed, unpack_walk), labels, unused, missing, blank_frames, copies, cached, seconds
    )
