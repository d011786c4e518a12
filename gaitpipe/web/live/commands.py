"""What a page may ask for. Each is a JSON object whose `do` is the class's name in lower case."""

from msgspec import Struct


class Request(Struct, frozen=True, forbid_unknown_fields=True, tag_field="do", tag=str.lower):
    pass


class Next(Request, frozen=True):
    """The last picture is drawn, so another may be sent."""


class Search(Request, frozen=True):
    """List, on this page alone, the people whose names hold the text."""

    text: str


class Choose(Request, frozen=True):
    """Change to one of the sources that the page was offered. It cannot name a path or an address of its own."""

    source: str


class Relearn(Request, frozen=True):
    pass


class Enroll(Request, frozen=True):
    name: str


class Discard(Request, frozen=True):
    walk: int


class Keep(Request, frozen=True):
    """Take back a walk that was discarded or doubted."""

    walk: int


class Save(Request, frozen=True):
    walks: list[int]


class Cancel(Request, frozen=True):
    pass


class Confirm(Request, frozen=True):
    """Add a recent walk to someone who is enrolled."""

    walk: int
    name: str


class Retract(Request, frozen=True):
    """Take a recent walk out of the gallery again."""

    walk: int


class Rename(Request, frozen=True):
    name: str
    to: str


class Remove(Request, frozen=True):
    name: str


Command = (
    Next | Search | Choose | Relearn | Enroll | Discard | Keep | Save | Cancel | Confirm | Retract | Rename | Remove
)
