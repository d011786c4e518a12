"""Who is trained on and who is tested: the first so many people, a data set's own rule, or OpenGait's lists."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from gaitpipe.config import EvaluationSettings
from gaitpipe.datasets.layouts import Label, Layout, plain_view
from gaitpipe.errors import SettingsError

TRAINING_SHARES = {"disjoint": 74 / 124, "side-gallery": 62 / 124}  # the paper's


class Partition(NamedTuple):
    """`origin` says in words where it is from. With `probes`, all other walks of the tested people are one gallery."""

    training: frozenset[str]
    tested: frozenset[str]
    origin: str
    probes: frozenset[str] = frozenset()

    def is_probe(self, label: Label) -> bool:
        return "-".join(label[:3]) in self.probes


class _Lists(msgspec.Struct, rename="upper"):
    train_set: frozenset[str]
    test_set: frozenset[str]
    probe_set: frozenset[str] = frozenset()


def read_partition(path: Path) -> Partition:
    """A partition file of OpenGait: JSON with the people's names in TRAIN_SET and TEST_SET, and perhaps a PROBE_SET."""
    try:
        lists = msgspec.convert(json.loads(path.read_bytes()), _Lists)
    except OSError as error:
        raise SettingsError(f"cannot read the partition {path}: {error.strerror}") from None
    except (ValueError, RecursionError, msgspec.ValidationError):
        raise SettingsError(f"{path} is not a partition: JSON with lists of names in TRAIN_SET and TEST_SET") from None
    if both := lists.train_set & lists.test_set:
        raise SettingsError(f"the partition {path} has {min(both)} both in TRAIN_SET and in TEST_SET")
    probes = (f"{start}-{plain_view(view)}" for start, _, view in (name.rpartition("-") for name in lists.probe_set))
    return Partition(lists.train_set, lists.test_set, f"as {path.name} lists them", frozenset(probes))


def choose_partition(
    people: Sequence[str], layout: Layout, settings: EvaluationSettings, given: Partition | None = None
) -> Partition | None:
    """The partition of `people`, who are in order. None for the protocols in which all are trained on and tested."""
    count, everyone = settings.train_people, frozenset(people)
    if settings.protocol not in TRAINING_SHARES:
        if given or count is not None:
            flag = "--partition" if given else "--train-people"
            raise SettingsError(f"{flag} is for disjoint and side-gallery; {settings.protocol} trains on all")
        return None
    if given:
        if count is not None:
            raise SettingsError("give --partition or --train-people, not both")
        if len(given.tested & everyone) < 2:
            raise SettingsError(
                f"fewer than 2 people of the partition's TEST_SET are here; it has names such as "
                f"{min(given.tested, default='none')}, and the folder such as {people[0]}"
            )
        return given._replace(training=given.training & everyone, tested=given.tested & everyone)
    if layout.trains_on and count is None:
        training = frozenset(filter(layout.trains_on, people))
        return Partition(training, everyone - training, f"as {layout.name} divides them")
    spare = max(len(people) - 2, 0)
    if count is None:
        count = min(round(TRAINING_SHARES[settings.protocol] * len(people)), spare)
    elif count > spare:
        raise SettingsError(
            f"training on {count} of {len(people)} people leaves fewer than 2 to test; "
            f"give --train-people {spare} or less"
        )
    return Partition(frozenset(people[:count]), frozenset(people[count:]), "in the order of their names")
