"""The state behind the review page. Each decision is in the gallery's file before any page hears of it."""

import threading
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import chain

from msgspec.structs import replace

from gaitpipe.config import Settings
from gaitpipe.errors import GaitpipeError, GalleryError
from gaitpipe.gallery import marks
from gaitpipe.gallery.file import reading, writing
from gaitpipe.gallery.marks import Action, Mark
from gaitpipe.gallery.names import checked_name, same_name
from gaitpipe.gallery.store import Gallery
from gaitpipe.gallery.walks import EnrolledWalk, Entry
from gaitpipe.lines import counted
from gaitpipe.matching.doubts import doubts
from gaitpipe.matching.grouping import Grouper
from gaitpipe.matching.matcher import Matcher
from gaitpipe.progress import Notice
from gaitpipe.web.review import commands
from gaitpipe.web.review.draft import DISCARDED, name_of, person_key, replay, titles
from gaitpipe.web.review.places import FoundWalk, Places
from gaitpipe.web.review.questions import questions

MAX_DOUBTS = 3

Statement = tuple[Action, int, str | None]
"""What the user said, of which row, and with which name."""


class ReviewSession:
    """`walks` are known by their rows. All else changes under `lock`, and `version` then rises.

    `notices` tell of the inputs that gave no walk.
    """

    def __init__(
        self, found: Iterable[FoundWalk], gallery: Gallery, settings: Settings, notices: Sequence[Notice] = ()
    ) -> None:
        self.gallery, self.settings, self.notices = gallery, settings, notices
        self.walks: list[FoundWalk] = []
        self._entries: list[Entry] = []
        self._rows: dict[bytes, int] = {}
        for one in found:
            entry = Entry.of("nobody", one.walk, one.origin.source, one.origin.identity)
            if self._rows.setdefault(entry.digest, len(self.walks)) == len(self.walks):  # a copied video counts once
                self.walks.append(one)
                self._entries.append(entry)
        self._row_at = cache(Places(self.walks).row_at)
        self.lock = threading.RLock()
        self.version = 0
        self._matcher: Matcher | None = None
        self.marks: list[Mark] = []
        self.refresh()

    def refresh(self) -> None:
        """Take up what has changed in the gallery, whichever program changed it."""
        with self.lock:
            matcher = self.gallery.matcher()
            with reading(self.gallery.path) as database:
                own = [mark for mark in marks.read(database) if self._is_on_a_walk(mark)]
            if matcher is not self._matcher:
                self._follow_gallery(matcher)
            elif own == self.marks:
                return
            owners = [walk.person if walk else None for walk in self._enrolled]
            self.draft = draft = replay(own, self._rows, self._numbers, owners, self.people)
            self.titles = titles(draft, self._numbers)
            # Of a named group, only the walks that are not yet that person's can look like someone else.
            judged = {
                key: [row for row in rows if not owners[row] or owners[row] != name_of(key)]
                for key, rows in draft.groups.items()
            }
            self.matches = {key: self._match(tuple(rows)) for key, rows in judged.items() if rows and key != DISCARDED}
            self.questions = questions(draft, self.grouper, self.matches)
            self._matcher, self.marks, self.version = matcher, own, self.version + 1

    def _is_on_a_walk(self, mark: Mark) -> bool:
        """A mark that was made under other settings is found by its place, and its digest then stands for that row."""
        if mark.digest not in self._rows and mark.place and (row := self._row_at(mark.place)) is not None:
            self._rows[mark.digest] = row
        return mark.digest in self._rows

    def _follow_gallery(self, matcher: Matcher) -> None:
        if self._matcher is None or self._matcher.model.fingerprint != matcher.model.fingerprint:
            walks, recordings = [one.walk for one in self.walks], [one.origin.identity for one in self.walks]
            self.grouper = Grouper(walks, recordings, matcher.model, self.settings.matching)
            self._numbers = self.grouper.groups()
        self.people = self.gallery.people()
        self._enrolled: list[EnrolledWalk | None] = self.gallery.find(self._entries)
        self._match = cache(lambda rows: self.grouper.match(rows, matcher))

    def execute(self, command: commands.Command) -> tuple[str, str | None]:
        """Carry out a command, or raise a GaitpipeError. Returns what was done, and the group that took the walks."""
        with self.lock:
            self.refresh()
            if command.version != self.version:
                raise GalleryError("another tab or program changed this meanwhile, so nothing was done; look again")
            said, rows = self._execute(command)
            self.refresh()
            return said, self.draft.keys[rows[0]] if rows else None

    def _execute(self, command: commands.Command) -> tuple[str, Sequence[int]]:
        match command:
            case commands.Name(name=name):
                return self._move(command, person_key(self._spelled(checked_name(name))))
            case commands.Move(into=into):
                return self._move(command, into and self._known(into))
            case commands.Discard():
                return self._move(command, DISCARDED)
            case commands.Restore(walks=walks):
                return self._restore(walks), ()
            case commands.Deny(group=group, other=other):
                self._mark(self._denial(rows := self.rows_of(group), self._known(other)))
                return f"{self.titles[group]} is not {name_of(other) or self.titles[other]}", rows
            case commands.Save():
                return self._save(), ()
            case commands.Undo():
                return self._undo()
        self._unmark(self.marks)
        return "The decisions and their history are erased. What was saved stays enrolled", ()

    def rows_of(self, key: str) -> list[int]:
        if key not in self.draft.groups:
            raise GalleryError("that group is no longer there")
        return self.draft.groups[key]

    def _known(self, key: str) -> str:
        if name_of(key) not in self.people:
            self.rows_of(key)
        return key

    def _spelled(self, name: str) -> str:
        """A name as the gallery or another group has it already."""
        known = [*self.people, *filter(None, map(name_of, self.draft.groups))]
        return name if name in known else next((other for other in known if same_name(other, name)), name)

    def _move(self, selection: commands.Selection, into: str | None) -> tuple[str, Sequence[int]]:
        rows = sorted({*selection.walks, *(row for key in selection.groups for row in self.rows_of(key))})
        if not rows or rows[0] < 0 or rows[-1] >= len(self.walks):
            raise GalleryError("choose some of the walks first")
        there, name = self.draft.groups.get(into or "", []), into and name_of(into)
        moved = [row for row in rows if self.draft.keys[row] != into]
        if not moved:
            raise GalleryError(f"those walks are in {self.titles[str(into)]} already")
        walks = counted(len(moved), "walk")
        if into == DISCARDED:
            self._mark([("discard", row, None) for row in moved])
            return f"Discarded {walks}", ()
        self._keep_apart(moved, there)
        if name:
            self._mark([("name", row, name) for row in moved])
            return f"Added {walks} to {name}" if there or name in self.people else f"Named {walks} {name}", moved
        left = {self.draft.keys[row] for row in moved}
        split = not into and len(left) == 1 and left != {DISCARDED}  # which also says that they are someone else
        self._mark([("group", row, None) for row in (*there, *moved)], self._denial(moved, *left) if split else ())
        return f"Merged {walks} with {self.titles[into]}" if into else f"Made a group of {walks}", moved

    def _restore(self, rows: Sequence[int]) -> str:
        if not rows or not self.draft.restorable.keys() >= {*rows}:
            raise GalleryError("choose some of the discarded walks first")
        for key in {self.draft.restorable[row] for row in rows}:
            self._keep_apart([row for row in rows if self.draft.restorable[row] == key], self.draft.groups.get(key, ()))
        self._mark([("restore", row, None) for row in {*rows}])
        return f"Restored {counted(len({*rows}), 'walk')}"

    def _denial(self, rows: Sequence[int], other: str) -> list[Statement]:
        if name := name_of(other):
            return [("reject", row, name) for row in rows]
        rest = sorted({*self.rows_of(other)} - {*rows})
        sides: dict[Action, Sequence[int]] = {"differ": rows, "differ from": rest}
        return [(action, row, None) for action, side in sides.items() for row in side]

    def _keep_apart(self, moved: Sequence[int], there: Sequence[int]) -> None:
        """Refuse to join walkers who were in view together."""
        if self.grouper.clash(moved, joined := [*moved, *there]):
            walk, origin = self.walks[next(row for row in moved if self.grouper.clash([row], joined))]
            raise GalleryError(
                f"these are two people: both are in view at {walk.start:.1f} s of {origin.source}; "
                "split off or discard one of those walks first"
            )

    def _mark(self, *statements: Sequence[Statement]) -> list[Mark]:
        """Record one step."""
        said = chain(*statements)
        with writing(self.gallery.path, revise=False) as database:
            step, owners = marks.next_step(database), self.draft.owners
            added = [
                Mark(step, action, self._entries[row].digest, name, owners[row], self.walks[row].place)
                for action, row, name in said
            ]
            marks.add(database, added)
        return added

    def _unmark(self, undone: Sequence[Mark]) -> None:
        with writing(self.gallery.path, revise=False) as database:
            marks.delete(database, undone)

    def _save(self) -> str:
        if not (changes := self.draft.unsaved):
            raise GalleryError("there is nothing to save; name a group first")
        erased = {walk.id for row, name in changes.items() if not name and (walk := self._enrolled[row])}
        for person, walk_ids in self.people.items():
            if erased.issuperset(walk_ids) and person not in changes.values():
                raise GalleryError(
                    f"that would erase every walk of {person}; `gaitpipe gallery remove` removes a person"
                )
        # The marks go first, so that whatever reaches the gallery can be undone even after a kill.
        step = self._mark([("save", row, name) for row, name in changes.items()])
        try:
            added = self._assign(changes)
        except GaitpipeError:
            self._unmark(step)
            raise
        said = [f"Saved {counted(len(changes), 'walk')} in the gallery"]
        doubted = Counter((added[d.walk_id], d.looks_like) for d in doubts(self.gallery.matcher(), added))
        for (name, other), count in doubted.most_common(MAX_DOUBTS):
            said.append(
                f"Check {counted(count, 'walk')} of {name}: {f'more like {other}' if other else 'unlike the rest'}"
            )
        return ". ".join(said)

    def _undo(self) -> tuple[str, Sequence[int]]:
        if not (step := self.last_step):
            raise GalleryError("there is nothing to undo")
        by_row = {self._rows[mark.digest]: mark for mark in step}
        if step[0].action == "save":  # what another program has changed since is left as it is
            self._assign({row: mark.owner for row, mark in by_row.items() if self.draft.owners[row] == mark.name})
        self._unmark(step)
        return f"Undid {described(step)}", () if step[0].action == "save" else [*by_row][-1:]

    @property
    def last_step(self) -> list[Mark]:
        return [mark for mark in self.marks if mark.step == self.marks[-1].step]

    def _assign(self, names: dict[int, str | None]) -> dict[int, str]:
        """Make these walks those people's in the gallery, or nobody's. Returns the person of each new walk's id."""
        enrolled = {row: walk.id for row in names if (walk := self._enrolled[row])}
        stored = self.gallery.assign(
            [replace(self._entries[row], person=name) for row, name in names.items() if name and row not in enrolled],
            moves={walk_id: name for row, walk_id in enrolled.items() if (name := names[row])},
            erase=[walk_id for row, walk_id in enrolled.items() if not names[row]],
            strict=True,
        )
        return {walk.id: walk.person for walk, new in stored if new}


def described(step: Sequence[Mark]) -> str:
    walks, name = counted(sum(mark.action == step[0].action for mark in step), "walk"), step[0].name
    return {
        "group": f"grouping {walks}",
        "name": f"naming {walks} {name}",
        "discard": f"discarding {walks}",
        "restore": f"restoring {walks}",
        "reject": f"the answer “not {name}”",
        "save": f"saving {walks}",
    }.get(step[0].action, "the answer “two people”")
