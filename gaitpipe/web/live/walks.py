"""Finished walks, as the page remembers them while the gallery changes."""

from typing import NamedTuple

from msgspec.structs import replace

from gaitpipe.gallery.walks import Entry
from gaitpipe.matching.naming import overlap
from gaitpipe.records import Match, Walk


def walked_together(walk: Walk, other: Walk) -> bool:
    """Whether two walks of one run are of two people who were in view at once."""
    return walk.track != other.track and overlap(walk, other)


class SeenWalk(NamedTuple):
    """A finished walk. `id` is unique while the program runs, and `enrolled_id` is the gallery's once it is there.

    `run` counts the runs of the chain. A file has a `recording`, which names its content and is the same in each run.
    """

    id: int
    run: int
    recording: str | None
    match: Match
    enrolled_id: int | None = None

    def overlaps(self, other: "SeenWalk") -> bool:
        """Whether the two were in view at once, or are one walk that a file has played twice."""
        same_clock = (self.recording or self.run) == (other.recording or other.run)
        return same_clock and overlap(self.match.walk, other.match.walk)

    def is_beside(self, other: "SeenWalk") -> bool:
        return self.run == other.run and walked_together(self.match.walk, other.match.walk)

    def entry(self, name: str) -> Entry:
        return Entry.of(name, self.match.walk, self.match.source, self.recording)

    def unmatched(self) -> "SeenWalk":
        """The walk without a word of whom it was like."""
        return self._replace(match=replace(self.match, person=None, candidates=(), reason=None))

    def updated(self, people: dict[str, tuple[int, ...]], owners: dict[int, str]) -> "SeenWalk | None":
        """The walk under the gallery's present names, or None if its person has been removed.

        `people` has each name's walk ids, and `owners` each walk id's name.
        """
        old, current = self.match, {}
        for candidate in old.candidates:
            if (name := candidate.person) in people:
                walk_id = candidate.walk_id if owners.get(candidate.walk_id) == name else people[name][-1]
                current[name] = replace(candidate, walk_id=walk_id)
            elif candidate.walk_id in owners:
                current[name] = replace(candidate, person=owners[candidate.walk_id])
        person = old.person or (old.likely and old.likely.person)
        if (person and person not in current) or (self.enrolled_id and self.enrolled_id not in owners):
            return None
        if (candidates := tuple(current.values())) == old.candidates:
            return self
        named = old.person and current[old.person].person
        return self._replace(match=replace(old, person=named, candidates=candidates, reason=None))  # it may hold a name
