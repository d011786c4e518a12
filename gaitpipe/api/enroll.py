"""Enrolling people from recordings."""

from collections.abc import Callable, Collection, Iterable, Sequence

from gaitpipe.api.reading import Found, found_in, one_persons, people_in, walks_by_input
from gaitpipe.config import DEFAULTS, Settings
from gaitpipe.errors import GalleryError
from gaitpipe.gallery.file import check_writable
from gaitpipe.gallery.store import MOST_GEIS, Gallery, Location, already_enrolled, too_many_geis
from gaitpipe.gallery.walks import EnrolledWalk, Entry, checked_name
from gaitpipe.progress import Notice, Notify, Progress, no_progress, noticed

OnWalk = Callable[[str, EnrolledWalk, bool], object]
"""Called after the transaction with each walk's source, the walk, and whether the gallery lacked it before."""


def enroll(
    name: str,
    inputs: Location | Iterable[Location],
    gallery: Gallery | Location,
    *,
    track: int | Collection[int] = (),
    settings: Settings = DEFAULTS,
    on_notice: Notify | None = None,
    on_walk: OnWalk | None = None,
    progress: Progress = no_progress,
) -> list[EnrolledWalk]:
    """Enrol the walks in `inputs` as one person, in one transaction, and return them.

    An input that shows two people is refused, unless `track` picks one. Without `on_notice`, inputs that gave
    nothing raise `InputError` after the others have been enrolled.
    """
    name, items = checked_name(name), found_in(inputs, settings)
    tracks = {track} if isinstance(track, int) else set(track)
    with noticed(on_notice, "error", "no_walk") as notify:
        return _enrol([name] * len(items), items, gallery, tracks, settings, notify, on_walk, progress)


def enroll_from(
    folder: Location,
    gallery: Gallery | Location,
    *,
    settings: Settings = DEFAULTS,
    on_notice: Notify | None = None,
    on_walk: OnWalk | None = None,
    progress: Progress = no_progress,
) -> list[EnrolledWalk]:
    """Enrol everyone in FOLDER/<person>/, as `enroll` does one person, and all in one transaction."""
    names, items = people_in(folder, settings)
    with noticed(on_notice, "error", "no_walk") as notify:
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
    if len(items) > MOST_GEIS:
        raise GalleryError(too_many_geis())
    check_writable(gallery.path)
    model = gallery.model
    entries: list[Entry] = []
    sources: list[str] = []
    for walks, name, item in zip(walks_by_input(items, settings, notify, progress), names, items, strict=True):
        chosen = one_persons(walks, item.source, tracks, model, notify)
        entries += [Entry.of(name, walk, item.source) for walk in chosen]
        sources += [item.source] * len(chosen)
    with progress(len(entries), "walks") as advance:
        stored = gallery.store(entries, advance=advance)
    enrolled = []
    for source, entry, (walk, new) in zip(sources, entries, stored, strict=True):
        if walk.person != entry.person:
            notify(Notice(source, "error", already_enrolled(walk)))
            continue
        enrolled.append(walk)
        if on_walk:
            on_walk(source, walk, new)
    return enrolled
