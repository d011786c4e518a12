"""The decisions made in `review`, as rows of the gallery, so that they are as private as it and go with a person."""

from collections.abc import Iterable
from sqlite3 import Connection
from typing import Literal

import msgspec
from msgspec import Struct

from gaitpipe.gallery.names import same_name

Action = Literal["group", "name", "discard", "restore", "reject", "differ", "differ from", "save"]
PLACING = ("group", "name", "discard", "restore")


class Mark(Struct, frozen=True, array_like=True):
    """What one step of a review says of one walk, which is known by the `digest` of its GEI.

    It belongs with the step's other walks ("group"), to `name` ("name"), to nobody ("discard"), or where it was before
    that ("restore"). It is not `name`'s ("reject"), or not the person of the step's "differ from" walks ("differ"). Or
    the gallery was changed for it ("save"). `owner` is whose the walk was in the gallery just before the step.
    `place` says where in which recording the walker was, and finds the walk again when its GEI has changed.
    """

    step: int
    action: Action
    digest: bytes
    name: str | None = None
    owner: str | None = None
    place: bytes | None = None


def read(database: Connection) -> list[Mark]:
    """Every mark, oldest first."""
    rows = database.execute("SELECT step, action, digest, name, owner, place FROM review_marks ORDER BY step, rowid")
    return msgspec.convert(rows.fetchall(), list[Mark])


def next_step(database: Connection) -> int:
    return int(database.execute("SELECT coalesce(max(step), 0) + 1 FROM review_marks").fetchone()[0])


def add(database: Connection, marks: Iterable[Mark]) -> None:
    database.executemany("INSERT INTO review_marks VALUES (?, ?, ?, ?, ?, ?)", map(msgspec.structs.astuple, marks))


def delete(database: Connection, marks: Iterable[Mark]) -> None:
    gone = set(marks)
    _replace_all(database, [mark for mark in read(database) if mark not in gone])


def forget(database: Connection, name: str | None, digests: Iterable[bytes]) -> bool:
    """Delete the marks on these walks, on walks now marked as `name`'s, and with that name. True if there were any."""
    marks, spellings = read(database), _spellings(database, name)
    placed = {mark.digest: mark.name for mark in marks if mark.action in PLACING}
    theirs = {*digests, *(digest for digest, given in placed.items() if given in spellings)}
    kept = [mark for mark in marks if mark.digest not in theirs and not spellings & {mark.name, mark.owner}]
    if len(kept) < len(marks):
        _replace_all(database, kept)
    return len(kept) < len(marks)


def rename(database: Connection, old: str, new: str) -> None:
    pairs = [(new, spelling) for spelling in _spellings(database, old)]
    database.executemany("UPDATE review_marks SET name = ? WHERE name = ?", pairs)
    database.executemany("UPDATE review_marks SET owner = ? WHERE owner = ?", pairs)


def _replace_all(database: Connection, marks: Iterable[Mark]) -> None:
    database.execute("DELETE FROM review_marks")
    add(database, marks)


def _spellings(database: Connection, name: str | None) -> set[str]:
    """The ways in which the marks write `name`."""
    rows = database.execute("SELECT name FROM review_marks UNION SELECT owner FROM review_marks")
    return {found for (found,) in rows if found and name and same_name(found, name)}
