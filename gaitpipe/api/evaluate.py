"""Measuring how well a data set's people are recognised."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from gaitpipe.api.reading import SettingsLike, as_path, as_settings, public_call
from gaitpipe.config import DEFAULTS, changed
from gaitpipe.datasets.cache import default_cache
from gaitpipe.datasets.layouts import layout_named
from gaitpipe.evaluation.dataset import Dataset
from gaitpipe.evaluation.experiment import Evaluation, Experiment
from gaitpipe.evaluation.methods import as_methods, named_apart
from gaitpipe.evaluation.partitions import read_partition
from gaitpipe.files import OutputFile
from gaitpipe.progress import Notice, Notify, Progress, no_progress, notice_handler


@public_call
def evaluate(
    folder: str | Path,
    settings: SettingsLike = DEFAULTS,
    *,
    protocol: str | None = None,
    methods: Any = None,
    train_people: int | None = None,
    mirror: bool | None = None,
    model: Any = None,
    layout: str | None = None,
    partition: str | Path | None = None,
    report: str | Path | None = None,
    cache: str | Path | bool = True,
    on_notice: Notify | None = None,
    on_read: Callable[[Dataset], object] | None = None,
    progress: Progress = no_progress,
) -> Evaluation:
    """Measure recognition on a published data set, or on a folder with a folder for each person.

    `protocol`, `methods`, `train_people` and `mirror` override `settings.evaluation`. A method is a name, a `Model`,
    or a scikit-learn transformer or pipeline; give one, a list, or a dictionary by the names to show. `model` adds a
    `Model` or its path, or a list of them. `layout` is a data set's name or a pattern, and `partition` an OpenGait
    partition file. `report` is an HTML file to write, and `cache` a folder for the walks, or False to keep none.

    An unreadable input, or a method that cannot be fitted, is left out with a warning or a notice. `on_read` is given
    the data set before the methods run.
    """
    folder = as_path(folder, "folder")
    given = {"protocol": protocol, "train_people": train_people, "mirror": mirror}
    settings = changed(as_settings(settings), "evaluation", **{k: v for k, v in given.items() if v is not None})
    models = model if isinstance(model, list | tuple) else [] if model is None else [model]
    compared = as_methods(settings.evaluation.methods if methods is None else methods)
    compared += as_methods([Path(one) if isinstance(one, str) else one for one in models])
    page = None if report is None else OutputFile(as_path(report, "report"), "report", [str(Path(folder).resolve())])
    experiment = Experiment(
        folder,
        settings,
        named_apart(compared),
        layout_named(layout) if layout else None,
        read_partition(Path(as_path(partition, "partition"))) if partition else None,
    )
    dataset = experiment.read(
        (default_cache() if cache is True else Path(as_path(cache, "cache"))) if cache else None, progress
    )
    if on_read:
        on_read(dataset)
    with notice_handler(on_notice) as notify:
        for item in dataset.unused:
            if item.failed or on_notice:
                notify(Notice(item.source, "error" if item.failed else "no_walk", item.reason))
        evaluation = experiment.run(dataset, progress)
        for method, reason in evaluation.failures.items():
            notify(Notice(method, "error", reason))
    if page:
        from gaitpipe.evaluation.report import report_page  # here, so that only a report pays for matplotlib

        page.write(report_page(evaluation))
    return evaluation
