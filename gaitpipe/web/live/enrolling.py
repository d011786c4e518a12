"""The walks that are gathered for one name before the user confirms them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from gaitpipe.errors import GalleryError
from gaitpipe.gallery.names import checked_name, same_name
from gaitpipe.gallery.store import Gallery
from gaitpipe.matching.doubts import unlike
from gaitpipe.records import Walk
from gaitpipe.web.live.views import View, view_of
from gaitpipe.web.live.walks import SeenWalk

MAX_WALKS = 24


@dataclass
class OfferedWalk:
    """Only a `kept` walk is saved. One that may be someone else's starts as not kept: only the user saw who walked."""

    seen: SeenWalk
    view: View
    kept: bool = True
    doubt: str | None = None


class Enrolment:
    """Takes the walks that begin after `since`, a run and a time in it. It never changes the gallery.

    `notice` says why the last walk was not taken.
    """

    def __init__(self, name: str, gallery: Gallery, since: tuple[int, float]) -> None:
        self.name, self._gallery, self._since = checked_name(name), gallery, since
        self.enrolled_ids: tuple[int, ...] = ()
        self.walks: list[OfferedWalk] = []
        self.notice: str | None = None
        self._enrolled: list[Walk] = []
        self._enrolled_views: set[View] = set()

    @property
    def views(self) -> set[View]:
        """Those covered by the kept walks, or in the gallery already."""
        return self._enrolled_views | {walk.view for walk in self.walks if walk.kept}

    def offer(self, seen: SeenWalk, accompanied: bool) -> None:
        """`seen` must have been matched as if it may be a stranger's."""
        for earlier in self.walks:
            if seen.is_beside(earlier.seen):  # the person network may find the other walker seconds later
                earlier.kept, earlier.doubt = False, "someone else walked too"
        kept = [walk.seen.match.walk for walk in self.walks if walk.kept]
        if (seen.run, seen.match.walk.start or 0.0) < self._since:
            self.notice = "that walk had begun already, so it was not taken"
        elif accompanied:
            self.notice = "two people walked at once, so that walk was not taken; walk one at a time"
        elif any(seen.overlaps(walk.seen) for walk in self.walks):
            self.notice = "the recording is repeating a walk, which counts only once"
        elif len(kept) >= MAX_WALKS:
            self.notice = f"{MAX_WALKS} walks are the most at one time; save these"
        else:
            if len(self.walks) >= MAX_WALKS:
                self.walks.remove(next(walk for walk in self.walks if not walk.kept))
            self.notice, offered = None, OfferedWalk(seen, view_of(seen.match.walk))
            if unlike(self._gallery.model, seen.match.walk, [*self._enrolled, *kept]):
                offered.doubt = "unlike the others"
            offered.kept = self.doubt(offered) is None
            self.walks.append(offered)

    def doubt(self, walk: OfferedWalk) -> str | None:
        """Why a walk may be someone else's."""
        person = walk.seen.match.person
        return f"looks like {person}" if person and not same_name(person, self.name) else walk.doubt

    def keep(self, seen_id: int, kept: bool) -> None:
        for walk in self.walks:
            if walk.seen.id == seen_id:
                walk.kept = kept

    def change_source(self, since: tuple[int, float]) -> None:
        """Whoever walked on the previous source may have been someone else."""
        self._since, self.notice = since, None
        for walk in self.walks:
            walk.kept, walk.doubt = False, "from the previous source"

    def follow(self, people: dict[str, tuple[int, ...]], owners: dict[int, str]) -> bool:
        """Take up the gallery's names. False if the person whom these walks were to be added to has been removed."""
        name = next((name for name in people if same_name(name, self.name)), None)
        name = name or next((owners[walk_id] for walk_id in self.enrolled_ids if walk_id in owners), None)
        if name is None and self.enrolled_ids:
            return False
        self.name = name or self.name
        if (walk_ids := people.get(self.name, ())) != self.enrolled_ids:
            self._enrolled = [self._gallery.walk(walk_id) for walk_id in walk_ids[-MAX_WALKS:]]
            self.enrolled_ids, self._enrolled_views = walk_ids, set(map(view_of, self._enrolled))
        for walk in list(self.walks):
            if seen := walk.seen.updated(people, owners):
                walk.seen = seen
            elif walk.kept:  # the user says that it is not the removed person's
                walk.seen = walk.seen.unmatched()
            else:
                self.walks.remove(walk)
        return True

    def chosen(self, seen_ids: Collection[int]) -> Sequence[SeenWalk]:
        """The kept walks that the user saw, and not one that ended as they reached for the button."""
        if walks := [walk.seen for walk in self.walks if walk.kept and walk.seen.id in seen_ids]:
            return walks
        raise GalleryError(f"there is no walk of {self.name} to save yet; walk past the camera first")
