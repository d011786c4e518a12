"""The walks that are gathered for one name before the user confirms them."""

from typing import NamedTuple

from gaitpipe.errors import GalleryError
from gaitpipe.gallery.store import Gallery
from gaitpipe.gallery.walks import Entry, checked_name
from gaitpipe.matching.naming import overlap
from gaitpipe.matching.same_person import alike
from gaitpipe.models.model import Model
from gaitpipe.records import Match

MAX_WALKS = 24


class SeenWalk(NamedTuple):
    """A finished walk. `id` is unique while the program runs, and times compare only within one `timeline`."""

    id: int
    timeline: object
    match: Match

    def overlaps(self, other: "SeenWalk") -> bool:
        return self.timeline == other.timeline and overlap(self.match.walk, other.match.walk)


class Enrolment:
    """Nothing reaches the gallery until `save`. `notice` says why the last walk was not taken."""

    def __init__(self, name: str, model: Model) -> None:
        self.name, self._model = checked_name(name), model
        self.walks: list[SeenWalk] = []
        self.notice: str | None = None
        self._refused: list[SeenWalk] = []

    def offer(self, sighting: SeenWalk, accompanied: bool) -> None:
        """Take a walk, unless someone else walked at the same time or it is a replay of one that was offered."""
        if accompanied:
            self.notice = "two people walked at once, so that walk was not taken; walk one at a time"
        elif any(map(sighting.overlaps, self.walks + self._refused)):
            self.notice = "the recording is repeating a walk, which counts only once"
        elif len(self.walks) >= MAX_WALKS:
            self.notice = f"{MAX_WALKS} walks are the most at one time; save these"
        else:
            self.notice = None
            self.walks.append(sighting)

    def discard(self, sighting_id: int) -> None:
        self._refused = self._refused[-MAX_WALKS:] + [walk for walk in self.walks if walk.id == sighting_id]
        self.walks = [walk for walk in self.walks if walk.id != sighting_id]

    def doubt(self, sighting: SeenWalk) -> str | None:
        """Why a walk may be someone else's. Only the user saw who walked, so the choice is theirs."""
        if sighting.match.person not in (None, self.name):
            return f"looks like {sighting.match.person}"
        others = [other.match.walk for other in self.walks if other is not sighting]
        if others and not any(alike(sighting.match.walk, other, self._model) for other in others[-8:]):
            return "unlike the others"
        return None

    def save(self, gallery: Gallery, sighting_ids: list[int]) -> int:
        """Store the walks that the user saw, and not one that ended as they reached for the button."""
        chosen = [walk.match for walk in self.walks if walk.id in sighting_ids]
        if not chosen:
            raise GalleryError(f"there is no walk of {self.name} to save yet; walk past the camera first")
        gallery.store([Entry.of(self.name, match.walk, match.source) for match in chosen], strict=True)
        return len(chosen)
