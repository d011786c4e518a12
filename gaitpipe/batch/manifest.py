"""The manifest, for people to read: a row for each GEI, and one for each input or person that gave none."""

from collections.abc import Iterable, Iterator
from typing import Any

from msgspec.structs import asdict

from gaitpipe.batch.ledger import LedgerEntry
from gaitpipe.datasets.layouts import PEOPLE, Label, Layout, recognise_layout
from gaitpipe.errors import InputError

COLUMNS = (
    *("source", "status", "file", "person", "sequence", "view", "walk", "cycle", "track", "start", "end", "cycles"),
    *("stride_seconds", "direction", "quality", "silhouettes", "reason", "warnings", "root", "segmenter"),
)


def layout_of(paths: Iterable[str]) -> Layout | None:
    """The layout that the paths show, or None where their first folders are views and so name nobody."""
    try:
        return recognise_layout(sorted(paths))
    except InputError:
        return None


def manifest_rows(entries: list[LedgerEntry]) -> Iterator[dict[str, Any]]:
    layout = layout_of(entry.place.plain_stem for entry in entries if entry.place)
    for entry in entries:
        shared = {"source": entry.key, "root": entry.root, "warnings": "; ".join(entry.warnings)}
        shared |= _label(entry, layout)._asdict()
        for number, walk in enumerate(entry.walks, 1):
            for image in walk.images:
                yield shared | asdict(walk) | asdict(image) | {"status": "walk", "walk": number}
        for missed in entry.missed:
            yield shared | asdict(missed) | {"status": "no_walk"}
        if entry.reason and (entry.failed or not entry.missed):
            yield shared | {"status": "error" if entry.failed else "no_walk", "reason": entry.reason}


def _label(entry: LedgerEntry, layout: Layout | None) -> Label:
    if not (place := entry.place):
        return Label("")
    own = Label(place.person, place.sequence, place.view)
    if place.sequence or place.view or layout is PEOPLE:
        return own
    return (layout.label(place.plain_stem) or own) if layout else Label("")
