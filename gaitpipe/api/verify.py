"""Whether two recordings show the same person."""

from collections.abc import Sequence
from numbers import Integral

from msgspec import Struct

from gaitpipe.api.reading import Inputs, SettingsLike, as_settings, found_in, one_persons, public_call, walks_by_input
from gaitpipe.config import DEFAULTS, Settings
from gaitpipe.errors import InputError
from gaitpipe.gallery.store import Location, as_model
from gaitpipe.matching.matcher import compare
from gaitpipe.models.model import Model
from gaitpipe.progress import Notify, Progress, no_progress, notice_handler
from gaitpipe.records import Walk

Tracks = tuple[int | None, int | None]


class Verdict(Struct, frozen=True, eq=False):
    """The answer of `verify`, with the longest walk of each input.

    `probability` is that they are one person's, if that was as likely as not beforehand.
    """

    same_person: bool
    distance: float
    threshold: float
    walks: tuple[Walk, Walk]
    probability: float
    sources: tuple[str, str]


@public_call
def verify(
    first: Inputs,
    second: Inputs,
    *,
    model: Model | Location | None = None,
    tracks: Tracks | None = (None, None),
    settings: SettingsLike = DEFAULTS,
    progress: Progress = no_progress,
) -> Verdict:
    """Compare the walker of each input's longest walk. One that shows no walk, or two people, raises `InputError`."""
    with notice_handler(None, "error", "no_walk") as notify:
        verdict = try_verify((first, second), as_model(model), tracks, as_settings(settings), notify, progress)
    assert verdict
    return verdict


def try_verify(
    inputs: tuple[Inputs, Inputs],
    model: Model | None,
    tracks: Tracks | None,
    settings: Settings,
    notify: Notify,
    progress: Progress,
) -> Verdict | None:
    """As `verify`, but where there is no answer it tells `notify` why and returns None."""
    model, tracks = model or Model.builtin(), (None, None) if tracks is None else tracks
    if not (isinstance(tracks, Sequence) and len(tracks) == 2 and all(isinstance(t, Integral | None) for t in tracks)):
        raise InputError(f"tracks is a whole number or None for each of the two inputs, not {tracks!r}")
    pair = [found_in(path, settings) for path in inputs]
    for path, items in zip(inputs, pair, strict=True):
        if len(items) != 1:
            raise InputError(f"{path} holds {len(items):,} inputs; verify compares one with one")
    longest, compared = [], []
    both = [*pair[0], *pair[1]]
    readings = walks_by_input(both, settings, lambda notice: notice.status == "missed" or notify(notice), progress)
    for walks, item, track in zip(readings, both, tracks, strict=True):
        if walks := one_persons(walks, item.source, {track} if track else set(), model, notify):
            longest.append(max(walks, key=lambda walk: (walk.cycles or 0, walk.quality or 0)))
            compared.append([walk for walk in walks if walk.track == longest[-1].track])
    if len(longest) < 2:
        return None
    answer = compare(model, compared[0], compared[1], settings.matching)
    (best,) = answer.candidates
    shown, sources = (longest[0], longest[1]), (both[0].source, both[1].source)
    return Verdict(bool(answer.person), best.distance, answer.threshold, shown, best.probability, sources)
