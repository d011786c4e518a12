"""Grouping the walkers in recordings into people."""

from collections import defaultdict
from contextlib import closing

from msgspec import Struct
from msgspec.structs import replace

from gaitpipe.api.reading import Inputs, SettingsLike, as_settings, found_in, public_call, walks_by_input
from gaitpipe.config import DEFAULTS
from gaitpipe.gallery.store import Gallery, Location, as_model
from gaitpipe.matching.grouping import Grouper, check_groupable
from gaitpipe.models.model import Model
from gaitpipe.progress import Notify, Progress, no_progress, notice_handler
from gaitpipe.records import Match, Walk


class Group(Struct, frozen=True, eq=False):
    """One person's `walks`, with the input of each in `sources`. `match` is a gallery's one answer for them all."""

    number: int
    walks: tuple[Walk, ...]
    sources: tuple[str, ...]
    match: Match | None = None


@public_call
def group(
    inputs: Inputs,
    gallery: Gallery | Location | None = None,
    *,
    model: Model | Location | None = None,
    settings: SettingsLike = DEFAULTS,
    on_notice: Notify | None = None,
    progress: Progress = no_progress,
) -> list[Group]:
    """Group the walks in `inputs` into people, numbered from 1 in order of first appearance. Nothing is enrolled.

    A `gallery` adds names, and its model is used unless `model` is given. Without `on_notice`, an input that gives no
    walk is a warning.
    """
    settings = as_settings(settings)
    model, matcher = as_model(model), None
    if gallery is not None:
        if model or not isinstance(gallery, Gallery):
            gallery = Gallery(gallery.path if isinstance(gallery, Gallery) else gallery, model)
        gallery.must_exist()
        matcher = gallery.matcher()
    model = matcher.model if matcher else model or Model.builtin()
    items = found_in(inputs, settings)
    check_groupable(len(items))
    walks: list[Walk] = []
    places: list[int] = []
    with notice_handler(on_notice) as notify, closing(walks_by_input(items, settings, notify, progress)) as readings:
        for place, found in enumerate(readings):
            walks += found
            places += [place] * len(found)
            check_groupable(len(walks))

    grouper = Grouper(walks, places, model, settings.matching)
    by_number = defaultdict(list)
    for row, number in enumerate(grouper.groups()):
        by_number[number].append(row)
    answers = grouper.names(list(by_number.values()), matcher) if matcher and matcher.names else []
    groups = []
    for number, rows in by_number.items():
        sources = tuple(items[places[row]].source for row in rows)
        answer = replace(answers[number - 1], source=sources[0]) if answers else None
        groups.append(Group(number, tuple(walks[row] for row in rows), sources, answer))
    return groups
