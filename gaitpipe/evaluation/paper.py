"""The published figures, to be shown beside ours when the data is the whole of CASIA-B.

From "Cross View Gait Recognition Using Joint-Direct Linear Discriminant Analysis": rank-1 of normal walks, in percent.
"""

from typing import NamedTuple

from gaitpipe.config import EvaluationSettings
from gaitpipe.datasets.layouts import CASIA_B
from gaitpipe.evaluation.dataset import Dataset
from gaitpipe.evaluation.partitions import Partition

PEOPLE = [f"{number:03d}" for number in range(1, 125)]
MIN_PRESENT = 0.95  # of the normal walks; the database itself has some empty sequences


class Published(NamedTuple):
    """`method` is ours that stands for the paper's. `by_view` is Table 1's row, from 0° to 72°."""

    table: str
    method: str
    cross_view: float
    same_view: float | None = None
    by_view: tuple[float, ...] = ()


# By protocol, training people and mirroring.
TABLES: dict[tuple[str | None, int, bool], list[Published]] = {
    ("side-gallery", 62, False): [Published("Table 1, JDLDA(1)", "dlda", 40.6, by_view=(16, 21, 32, 50, 84))],
    ("side-gallery", 62, True): [Published("Table 1, JDLDA(2)", "dlda", 46.8, by_view=(20, 25, 37, 58, 94))],
    ("joint", 0, False): [Published("Table 2", "raw", 16.1, 97.7), Published("Table 3", "dlda", 75.2, 99.0)],
    ("disjoint", 24, False): [Published("Table 4", "dlda", 23.4, 97.3)],
    ("disjoint", 74, False): [Published("Table 5", "dlda", 53.1, 99.1)],
}


def published(dataset: Dataset, settings: EvaluationSettings, partition: Partition | None) -> list[Published]:
    """The paper's figures for this experiment, or none if the data or the split is not the paper's."""
    survey, training = dataset.survey, sorted(partition.training if partition else ())
    if survey.layout.name != CASIA_B.name or survey.people != PEOPLE or training != PEOPLE[: len(training)]:
        return []
    normal = {label for label in dataset.labels if label.condition == "nm"}
    whole = len(normal) >= MIN_PRESENT * len(PEOPLE) * 6 * len(CASIA_B.views)
    return TABLES.get((settings.protocol, len(training), settings.mirror), []) if whole else []
