"""Naming the walkers in recordings."""

import os
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from pathlib import Path

from msgspec.structs import replace

from gaitpipe.api.notices import Notice, Notify, Progress, no_progress, noticed
from gaitpipe.api.reading import Found, found_in, lone_recording, played, walks_by_input
from gaitpipe.config import DEFAULTS, Settings
from gaitpipe.errors import GalleryError, InputError, OutputError
from gaitpipe.recognition.gallery import Gallery, Location
from gaitpipe.recognition.matching import Matcher
from gaitpipe.records import Match
from gaitpipe.sources.inputs import Input, Unreadable
from gaitpipe.stages.naming import keep_names_apart, match

ANNOTATED_SUFFIX = ".annotated.mp4"


def identify(
    inputs: Location | Iterable[Location],
    gallery: Gallery | Location,
    *,
    settings: Settings = DEFAULTS,
    annotate: Location | None = None,
    on_notice: Notify | None = None,
    progress: Progress = no_progress,
) -> Generator[Match, None, None]:
    """Yield a `Match` for each walk: of one recording as its walks end, and of several in their order.

    `annotate` is a folder for a copy of each recording with outlines and names. Without `on_notice`, an input with
    no walk gives a warning, and those that cannot be read raise `InputError` after the others are done.
    """
    gallery = gallery if isinstance(gallery, Gallery) else Gallery(gallery)
    gallery.must_exist()
    if not (enrolled := gallery.count_walks()):
        raise GalleryError(f"nobody is enrolled in {gallery.path}; enrol someone with `gaitpipe enroll`")
    items = found_in(inputs, settings)
    targets = {} if annotate is None else _annotation_targets(items, Path(annotate))
    if targets:  # the videos of an earlier run, where the folder lies among the inputs
        ours = {target.resolve() for target in targets.values()}
        items = [item for item in items if isinstance(item, Unreadable) or item.path.resolve() not in ours]
    with progress(enrolled, "walks") as advance:
        matcher = gallery.matcher(advance)
    return _identify(items, matcher, settings, targets, on_notice, progress)


def _identify(
    items: Found,
    matcher: Matcher,
    settings: Settings,
    targets: dict[str, Path],
    on_notice: Notify | None,
    progress: Progress,
) -> Generator[Match, None, None]:
    failed: set[str] = set()

    def watch(notice: Notice) -> None:
        if notice.status == "error":
            failed.add(notice.source)
        notify(notice)

    to_annotate: list[tuple[Input, list[Match]]] = []
    with noticed(on_notice, "error") as notify:
        with closing(_matches_by_input(items, matcher, settings, watch, progress)) as results:
            for matches, item in zip(results, items, strict=True):
                kept: list[Match] = []
                for answer in matches:
                    yield replace(answer, source=item.source)
                    if item.source in targets:
                        kept.append(answer)
                if isinstance(item, Input) and item.source in targets and item.source not in failed:
                    to_annotate.append((item, kept))
        if to_annotate:
            _annotate(to_annotate, targets, settings, notify, progress)


def _matches_by_input(
    items: Found, matcher: Matcher, settings: Settings, notify: Notify, progress: Progress
) -> Generator[Iterable[Match], None, None]:
    if item := lone_recording(items):
        with closing(played(item, settings, notify, progress)) as frames:
            yield (answer for frame in match(frames, matcher, settings.matching) for answer in frame.matches)
        return
    with closing(walks_by_input(items, settings, notify, progress)) as readings:
        for walks in readings:
            yield keep_names_apart(matcher.match(walk, settings.matching) for walk in walks)


def _annotation_targets(items: Found, folder: Path) -> dict[str, Path]:
    """By source: the recording's place below the inputs' common parent, mirrored in `folder`."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OutputError(f"cannot make the folder {folder}: {error.strerror}") from error
    paths = {i.source: Path(os.path.abspath(i.path)) for i in items if isinstance(i, Input) and i.kind != "gei"}  # noqa: PTH100
    originals = [path for path in paths.values() if not path.name.endswith(ANNOTATED_SUFFIX)] or paths.values()
    if not originals:
        return {}
    root = os.path.commonpath([path.parent for path in originals])
    return {
        source: folder / f"{path.relative_to(root) if path.is_relative_to(root) else path.name}{ANNOTATED_SUFFIX}"
        for source, path in paths.items()
    }


def _annotate(
    recordings: Sequence[tuple[Input, list[Match]]],
    targets: dict[str, Path],
    settings: Settings,
    notify: Notify,
    progress: Progress,
) -> None:
    from gaitpipe.viewing.annotate import annotate

    with progress(len(recordings), "videos") as advance:
        for item, matches in recordings:
            try:
                annotate(item, matches, targets[item.source], settings)
            except InputError as error:
                notify(Notice(item.source, "error", f"no annotated video: {error}"))
            advance(1)
