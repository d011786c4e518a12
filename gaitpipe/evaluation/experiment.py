"""A whole evaluation: a data set through one protocol, by several methods."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from gaitpipe.config import DEFAULTS, Settings, changed
from gaitpipe.datasets.cache import default_cache
from gaitpipe.errors import ModelError
from gaitpipe.evaluation.dataset import Dataset, read_dataset
from gaitpipe.evaluation.methods import method_named, ready_made
from gaitpipe.evaluation.paper import Published, published
from gaitpipe.evaluation.protocols import Split, conditions_needed, split
from gaitpipe.evaluation.scoring import Result, Scored, score
from gaitpipe.evaluation.survey import survey
from gaitpipe.models.model import Model
from gaitpipe.progress import Progress, no_progress


class Evaluation(NamedTuple):
    """`scored` is by method, and `failures` says why each of the other methods could not be fitted."""

    dataset: Dataset
    split: Split
    settings: Settings
    scored: dict[str, Scored]
    failures: dict[str, str]
    published: list[Published]

    @property
    def results(self) -> list[Result]:
        return [result for scored in self.scored.values() for result in scored.results]

    def description(self) -> str:
        """The protocol in one line."""
        chosen, taught = self.settings.evaluation, self.split.train_people
        if chosen.protocol == "leave-one-out":
            how = "each recording is matched against all the others"
        elif taught is None:
            how = "the gallery's walks are also the training set"
        else:
            how = (
                f"the first {taught} people train, and the other {len(self.dataset.survey.people) - taught} are tested"
            )
        return f"Protocol {chosen.protocol}: {how}{', with mirrored training samples' if chosen.mirror else ''}"


class Experiment:
    """An evaluation that is known to be possible: all that can be refused is refused before any video is read."""

    def __init__(self, folder: str | Path, settings: Settings, models: Sequence[str | Path] = ()) -> None:
        chosen = settings.evaluation
        usual = ["builtin"] if chosen.protocol == "leave-one-out" else ["dlda", "builtin"]
        self.methods = [method_named(name) for name in dict.fromkeys(chosen.methods or ([] if models else usual))]
        for path in dict.fromkeys(map(str, models)):
            taken = any(method.name == path for method in self.methods)
            self.methods.append(ready_made(f"./{path}" if taken else path, Model.load(path)))
        self.settings, self.survey = settings, survey(folder, settings)
        labels = [label for label, _ in self.survey.inputs]
        self.conditions = conditions_needed(labels, chosen, self.survey.layout)
        self.inputs = sum(label.condition in self.conditions for label in labels)
        split(labels, self.survey.people, self.survey.layout, chosen)

    def read(self, cache: str | Path | bool = True, progress: Progress = no_progress) -> Dataset:
        folder = (default_cache() if cache else None) if isinstance(cache, bool) else Path(cache)
        with progress(self.inputs, "inputs") as advance:
            return read_dataset(self.survey, self.conditions, self.settings, folder, advance)

    def run(self, dataset: Dataset, progress: Progress = no_progress) -> Evaluation:
        chosen = self.settings.evaluation
        parts = split(dataset.labels, self.survey.people, self.survey.layout, chosen)
        scored, failures = {}, {}
        with progress(len(self.methods), "methods") as advance:
            for method in self.methods:
                try:
                    scored[method.name] = score(method, dataset.geis, parts, self.settings)
                except ModelError as error:
                    failures[method.name] = str(error)
                advance(1)
        paper = published(dataset, chosen, parts.train_people)
        return Evaluation(dataset, parts, self.settings, scored, failures, paper)


def evaluate(
    folder: str | Path,
    settings: Settings = DEFAULTS,
    *,
    protocol: str | None = None,
    methods: Sequence[str] | None = None,
    train_people: int | None = None,
    mirror: bool | None = None,
    model: str | Path | None = None,
    report: str | Path | None = None,
    cache: str | Path | bool = True,
    progress: Progress = no_progress,
) -> Evaluation:
    """Measure recognition on a CASIA data set, or on a folder with a folder for each person.

    `protocol`, `methods`, `train_people` and `mirror` override `settings.evaluation`. `model` is a model file to
    compare too, and `report` an HTML file to write. `cache` is a folder for the GEIs, or False to keep none.
    """
    given = {"protocol": protocol, "methods": methods, "train_people": train_people, "mirror": mirror}
    settings = changed(settings, "evaluation", **{key: value for key, value in given.items() if value is not None})
    experiment = Experiment(folder, settings, [model] if model else [])
    evaluation = experiment.run(experiment.read(cache, progress), progress)
    if report:
        from gaitpipe.evaluation.report import write_report

        write_report(evaluation, Path(report))
    return evaluation
