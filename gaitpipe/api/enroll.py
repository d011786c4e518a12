"""Enrolling people from recordings."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from numbers import Integral
from typing import Any

from gaitpipe.api.reading import (
    Found,
    Inputs,
    SettingsLike,
    as_settings,
    found_in,
    one_persons,
    people_in,
    public_call,
    walks_by_input,
)
from gaitpipe.config import DEFAULTS, Settings
from gaitpipe.datasets.inputs import identities
from gaitpipe.errors import GalleryError, InputError
from gaitpipe.gallery.file import check_writable
from gaitpipe.gallery.names import checked_name, same_name
from gaitpipe.gallery.store import DEFAULT_PATH, MAX_WALKS, Gallery, Location, already_enrolled, too_many_walks
from gaitpipe.gallery.walks import EnrolledWalk, Entry
from gaitpipe.matching.doubts import doubts
from gaitpipe.progress import Notice, Notify, Progress, no_progress, notice_handler
from gaitpipe.rendering.commands import command_line

OnWalk = Callable[[str, EnrolledWalk, bool], object]
"""Called after the transaction with each walk's source, the walk, and whether the gallery lacked it before."""


@public_call
def enroll(
    name: str,
    inputs: Inputs,
    gallery: Gallery | Location,
    *,
    track: int | Collection[int] | None = (),
    settings: SettingsLike = DEFAULTS,
    on_notice: Notify | None = None,
    on_walk: OnWalk | None = None,
    progress: Progress = no_progress,
) -> list[EnrolledWalk]:
    """Enrol the walks in `inputs` as one person, in one transaction, and return them.

    An input that shows two people is refused, unless `track` picks one. Without `on_notice`, inputs that gave
    nothing raise `InputError` after the others have been enrolled.
    """
    settings = as_settings(settings)
    name, items = checked_name(name), found_in(inputs, settings)
    if not items:
        raise InputError(f"there is nothing to enrol {name} from; give at least one video, folder or GEI")
    tracks: list[Any] = [*track] if isinstance(track, Iterable) else [] if track is None else [track]
    if not all(isinstance(number, Integral) for number in tracks):
        raise InputError(f"track is a whole number or several, not {track!r}")
    with notice_handler(on_notice, "error", "no_walk") as notify:
        return _enrol([name] * len(items), items, gallery, set(tracks), settings, notify, on_walk, progress)


@public_call
def enroll_from(
    folder: Location,
    gallery: Gallery | Location,
    *,
    settings: SettingsLike = DEFAULTS,
    on_notice: Notify | None = None,
    on_walk: OnWalk | None = None,
    progress: Progress = no_progress,
) -> list[EnrolledWalk]:
    """Enrol everyone in FOLDER/<person>/, as `enroll` does one person, and all in one transaction."""
    settings = as_settings(settings)
    names, items = people_in(folder, settings, as_spelt=True)  # a gallery of format 1 may hold "Ada" and "ada"
    with notice_handler(on_notice, "error", "no_walk") as notify:
        return _enrol(names, items, gallery, set(), settings, notify, on_walk, progress)


def _enrol(
    names: Sequence[str],
    items: Found,
    gallery: Gallery | Location,
    tracks: set[int],
    settings: Settings,
    notify: Notify,
    on_walk: OnWalk | None,
    progress: Progress,
) -> list[EnrolledWalk]:
    gallery = gallery if isinstance(gallery, Gallery) else Gallery(gallery)
    if len(items) > MAX_WALKS:
        raise GalleryError(too_many_walks())
    check_writable(gallery.path)
    model = gallery.model
    entries: list[Entry] = []
    sources: list[str] = []
    for walks, name, item in zip(walks_by_input(items, settings, notify, progress), names, items, strict=True):
        chosen = one_persons(walks, item.source, tracks, model, notify)
        recording = next(iter(identities([item])), None) if any(walk.boxes for walk in chosen) else None
        entries += [Entry.of(name, walk, item.source, recording) for walk in chosen]
        sources += [item.source] * len(chosen)
    with progress(len(entries), "walks") as advance:
        stored = gallery.store(entries, advance=advance)
    enrolled = []
    for source, entry, (walk, new) in zip(sources, entries, stored, strict=True):
        if not same_name(walk.person, entry.person):
            notify(Notice(source, "error", already_enrolled(walk)))
            continue
        enrolled.append(walk)
        if on_walk:
            on_walk(source, walk, new)
    for notice in _mistakes(gallery, {walk.id: walk for walk, new in stored if new}):
        notify(notice)
    return enrolled


def _mistakes(gallery: Gallery, new: Mapping[int, EnrolledWalk]) -> Iterator[Notice]:
    """A warning for each new walk that is plainly someone else's, or plainly unlike its person's others."""
    found = list(doubts(gallery.matcher(), new)) if new else []
    names = {doubt.looks_like or new[doubt.walk_id].person for doubt in found}
    others = {walk.id: walk for name in names for walk in gallery.walks(name)}

    def mend(*words: object) -> str:
        elsewhere = () if gallery.path == DEFAULT_PATH else ("--gallery", gallery.path)
        return command_line("gallery", *words, *elsewhere)

    for doubt in found:
        walk, other = new[doubt.walk_id], others[doubt.other_walk_id]
        mine = f"walk {walk.id}" + ("" if walk.start is None else f" ({walk.start:.1f}-{walk.end:.1f} s)")
        theirs = f"walk {other.id}" + (f" from {other.source}" if other.source else "")
        if doubt.looks_like:
            reason = (
                f"{mine} was enrolled as {walk.person}, but looks like {other.person} ({theirs}); if it is "
                f"{other.person}'s, use `{mend('move', walk.id, other.person)}`, and if the two are one "
                f"person, `{mend('merge', walk.person, other.person)}`"
            )
        else:
            reason = (
                f"{mine} is unlike {walk.person}'s other walks (the nearest is {theirs}); if it is someone else's, "
                f"use `{mend('move', walk.id, 'NAME')}`"
            )
        yield Notice(walk.source or str(gallery.path), "warning", reason)
