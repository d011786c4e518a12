"""How a call tells of its progress, and of inputs that gave no result."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Literal

from msgspec import Struct

from gaitpipe.errors import InputError

MAX_LISTED = 5


class Notice(Struct, frozen=True):
    """An input cannot be used ("error"), held no walk ("no_walk"), or was read in spite of a fault ("warning").

    Someone who was seen in it but gave no walk is "missed", with their `track` and their time in view.
    """

    source: str
    status: Literal["error", "no_walk", "missed", "warning"]
    reason: str
    track: int | None = None
    start: float | None = None
    end: float | None = None


Notify = Callable[[Notice], object]
Progress = Callable[[float | None, str], AbstractContextManager[Callable[[float], object]]]
"""`progress(total, unit)` is entered for each piece of long work, and yields `advance(amount)`."""


def no_advance(amount: float = 1) -> None:
    """An `advance` that does nothing, for when no progress is shown."""


@contextmanager
def no_progress(total: float | None, unit: str) -> Iterator[Callable[[float], object]]:
    yield no_advance


@contextmanager
def progress_bar(total: float | None, unit: str) -> Iterator[Callable[[float], object]]:
    from tqdm import tqdm

    with tqdm(total=total, desc=unit, bar_format="{l_bar}{bar}| {elapsed}<{remaining}", leave=False) as bar:
        yield lambda amount: bar.update(min(amount, total - bar.n) if total else amount)


@contextmanager
def notice_handler(on_notice: Notify | None, *fatal: str) -> Iterator[Notify]:
    """Yield `on_notice`. Without one, the `fatal` statuses raise once the block is done and the others are warnings."""
    failures: list[str] = []

    def notify(notice: Notice) -> None:
        if notice.status in fatal:
            failures.append(f"{notice.source}: {notice.reason}")
        else:
            warnings.warn(f"{notice.source}: {notice.reason}", stacklevel=2)

    yield on_notice or notify
    if failures:
        more = [f"and {len(failures) - MAX_LISTED:,} more"] if len(failures) > MAX_LISTED else []
        raise InputError("\n".join(failures[:MAX_LISTED] + more))
