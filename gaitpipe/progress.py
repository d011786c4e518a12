"""How a call tells of its progress, and of inputs that gave no result."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Literal

from msgspec import Struct

from gaitpipe.errors import InputError

MOST_LISTED = 5


class Notice(Struct, frozen=True):
    """An input cannot be used ("error"), held no walk ("no_walk"), or was read in spite of a fault ("warning")."""

    source: str
    status: Literal["error", "no_walk", "warning"]
    reason: str


Notify = Callable[[Notice], object]
Progress = Callable[[float | None, str], AbstractContextManager[Callable[[float], object]]]
"""`progress(total, unit)` is entered for each piece of long work, and yields `advance(amount)`."""


def stand_still(amount: float = 1) -> None:
    """The `advance` of a bar that nobody sees."""


@contextmanager
def no_progress(total: float | None, unit: str) -> Iterator[Callable[[float], object]]:
    yield stand_still


@contextmanager
def noticed(on_notice: Notify | None, *fatal: str) -> Iterator[Notify]:
    """Yield `on_notice`. Without one, the `fatal` statuses raise once the block is done and the others are warnings."""
    failures: list[str] = []

    def notify(notice: Notice) -> None:
        if notice.status in fatal:
            failures.append(f"{notice.source}: {notice.reason}")
        else:
            warnings.warn(f"{notice.source}: {notice.reason}", stacklevel=2)

    yield on_notice or notify
    if failures:
        more = [f"and {len(failures) - MOST_LISTED:,} more"] if len(failures) > MOST_LISTED else []
        raise InputError("\n".join(failures[:MOST_LISTED] + more))
