"""A whole evaluation: a data set through one protocol, by several methods."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gaitpipe.config import Settings, changed
from gaitpipe.datasets.layouts import SEQUENCES_AND_VIEWS, Label, Layout
from gaitpipe.errors import ModelError
from gaitpipe.evaluation.dataset import Dataset, read_dataset
from gaitpipe.evaluation.methods import Method, as_methods
from gaitpipe.evaluation.paper import Published, published
from gaitpipe.evaluation.partitions import Partition, choose_partition
from gaitpipe.evaluation.protocols import Split, is_needed, split
from gaitpipe.evaluation.scoring import CHUNK_WALKS, Result, Scored, score
from gaitpipe.evaluation.survey import survey
from gaitpipe.models.model import Model
from gaitpipe.progress import Progress, no_progress

MAX_PEOPLE_FOR_DLDA = 1000  # it keeps an axis for each person, so with more it runs only when asked for
ESTIMATED_VIEWS = {"ahead": 5, "oblique": 45, "side": 85}  # degrees, as a model estimates them
MIN_VIEW_SHARE = 0.15  # fewer walks than this are errors of the estimate, not a view


class Evaluation(NamedTuple):
    """`scored` is by method, and `failures` says why each of the other methods could not be fitted."""

    dataset: Dataset
    split: Split
    settings: Settings
    partition: Partition | None
    scored: dict[str, Scored]
    failures: dict[str, str]

    @property
    def results(self) -> list[Result]:
        return [result for scored in self.scored.values() for result in scored.results]

    @property
    def published(self) -> list[Published]:
        return published(self.dataset, self.settings.evaluation, self.partition)

    @property
    def views_are_estimated(self) -> bool:
        return bool(self.split.views[0]) and not any(label.view for label in self.dataset.labels)

    @property
    def untested(self) -> dict[str, str]:
        """Why each person who is not there for training gave no probe."""
        labels, partition = self.dataset.labels, self.partition
        probed = {labels[row].person for row in np.unique(np.concatenate([t.probes for t in self.split.trials]))}
        read, reasons = {label.person for label in labels}, {}
        for person in self.dataset.survey.people:
            if person in probed or (partition and person in partition.training):
                continue
            if partition and person not in partition.tested:
                reasons[person] = "not in the partition"
            else:
                reasons[person] = "no two recordings to compare" if person in read else "no input gave a walk"
        return reasons

    def description(self) -> str:
        """The protocol in one line."""
        chosen, partition = self.settings.evaluation, self.partition
        if partition:
            how = (
                f"{len(partition.training):,} people train and {len(partition.tested):,} are tested, {partition.origin}"
            )
        elif chosen.protocol == "joint":
            how = "the gallery's walks are also the training set"
        else:
            how = "each recording is matched against all the others"
        mirrored = ", with mirrored training samples" if chosen.mirror else ""
        estimated = "; the built-in model estimated the views" if self.views_are_estimated else ""
        return f"Protocol {chosen.protocol}: {how}{mirrored}{estimated}"


class Experiment:
    """An evaluation that is known to be possible: all that can be refused is refused before any video is read."""

    def __init__(
        self,
        folder: str | Path,
        settings: Settings,
        methods: Sequence[Method] = (),
        layout: Layout | None = None,
        partition: Partition | None = None,
    ) -> None:
        self.survey = survey(
            folder, settings, layout or (SEQUENCES_AND_VIEWS if partition and partition.probes else None)
        )
        layout, people = self.survey.layout, self.survey.people
        protocol = settings.evaluation.protocol or ("disjoint" if partition or layout.trains_on else "leave-one-out")
        self.settings = changed(settings, "evaluation", protocol=protocol)
        self.partition = choose_partition(people, layout, self.settings.evaluation, partition)
        with_dlda = protocol != "leave-one-out" and len(people) <= MAX_PEOPLE_FOR_DLDA
        self.methods = methods or as_methods(["dlda", "builtin"] if with_dlda else "builtin")
        wanted = set(people)
        if self.partition:
            trains = any(method.trained for method in self.methods)
            wanted = {*self.partition.tested, *(self.partition.training if trains else ())}
        self.inputs = [
            one for one in self.survey.inputs if one[0].person in wanted and is_needed(one[0], layout, protocol)
        ]
        self._split([label for label, _ in self.inputs])

    def _split(self, labels: Sequence[Label]) -> Split:
        return split(labels, self.survey.layout, self.settings.evaluation.protocol, self.partition)

    def read(self, cache_folder: Path | None, progress: Progress = no_progress) -> Dataset:
        with progress(len(self.inputs), "inputs") as advance:
            return read_dataset(self.survey, self.inputs, self.settings, cache_folder, advance)

    def run(self, dataset: Dataset, progress: Progress = no_progress) -> Evaluation:
        labels = dataset.labels
        unviewed = not self.survey.layout.sequences and not any(label.view for label in labels)
        if unviewed and self.settings.evaluation.protocol == "leave-one-out":
            labels = [label._replace(view=view) for label, view in zip(labels, _estimated_views(dataset), strict=True)]
        parts, scored, failures = self._split(labels), {}, {}
        with progress(len(self.methods), "methods") as advance:
            for method in self.methods:
                try:
                    scored[method.name] = score(method, dataset.walks, parts, self.settings, advance)
                except ModelError as error:
                    failures[method.name] = str(error)
        return Evaluation(dataset, parts, self.settings, self.partition, scored, failures)


def _estimated_views(dataset: Dataset) -> list[str]:
    """The nearest of the ESTIMATED_VIEWS that are common among these walks. They are empty if only one is."""
    model, walks = Model.builtin(), dataset.walks
    chunks = (walks[start : start + CHUNK_WALKS] for start in range(0, len(walks), CHUNK_WALKS))
    degrees = np.concatenate([model.views(model.embed_walks(chunk)) for chunk in chunks])
    gaps = np.abs(degrees[:, None] - list(ESTIMATED_VIEWS.values()))
    common = np.bincount(gaps.argmin(axis=1), minlength=len(ESTIMATED_VIEWS)) >= MIN_VIEW_SHARE * len(walks)
    names = np.array(list(ESTIMATED_VIEWS))[common]
    return names[gaps[:, common].argmin(axis=1)].tolist() if len(names) > 1 else [""] * len(walks)
