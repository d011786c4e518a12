"""What the page may ask for. Each is a JSON object whose `do` is the class's name in lower case."""

from msgspec import Struct


class Request(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, tag_field="do", tag=str.lower):
    """`version` is that of the state which the user saw. If it has changed since, the command is refused."""

    version: int


class Selection(Request, frozen=True, kw_only=True):
    """Whole groups by their keys, and single walks by their rows."""

    groups: tuple[str, ...] = ()
    walks: tuple[int, ...] = ()


class Name(Selection, frozen=True, kw_only=True):
    name: str


class Move(Selection, frozen=True, kw_only=True):
    """Put the walks `into` a group, or make a new one of them."""

    into: str | None = None


class Discard(Selection, frozen=True):
    pass


class Restore(Request, frozen=True, kw_only=True):
    """Put discarded walks back where they were."""

    walks: tuple[int, ...]


class Deny(Request, frozen=True, kw_only=True):
    """The two groups are two people."""

    group: str
    other: str


class Save(Request, frozen=True):
    pass


class Undo(Request, frozen=True):
    pass


class Forget(Request, frozen=True):
    """Erase every mark on these walks. What was saved stays enrolled."""


Command = Name | Move | Discard | Restore | Deny | Save | Undo | Forget
