"""The enrolled people: their walks, and the model that compares them."""

from __future__ import annotations

import os
import reprlib
import threading
from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from numbers import Integral
from pathlib import Path
from sqlite3 import Connection

import msgspec

from gaitpipe.errors import GalleryError, ModelError
from gaitpipe.gallery import marks
from gaitpipe.gallery.embeddings import (
    Advance,
    cache_embeddings,
    clear_embeddings,
    give_walks,
    is_embedded_with,
    read_matcher,
)
from gaitpipe.gallery.erasing import erase_walks, redact_sources, sweep
from gaitpipe.gallery.file import UnavailableError, reading, shrink, writing
from gaitpipe.gallery.names import checked_name, name_key, same_name, spelling
from gaitpipe.gallery.own_model import follow_walks, keep_model, own_model, trained_on
from gaitpipe.gallery.passes import find_walk, is_upgrade
from gaitpipe.gallery.walks import (
    EnrolledWalk,
    Entry,
    count_walks,
    digests_of,
    find_person,
    insert_walk,
    last_walk_id,
    person_for,
    replace_walk,
    select_walks,
    stored_walk,
    walk_ids_of,
)
from gaitpipe.matching.matcher import Matcher
from gaitpipe.models.model import Model
from gaitpipe.progress import Notice, Notify, notice_handler
from gaitpipe.records import Image, Walk

Location = str | os.PathLike[str]

DEFAULT_PATH = Path("gallery.db")
MAX_WALKS = 1_000_000


class Gallery:
    """One SQLite file of enrolled people, which is made by the first enrolment. `gaitpipe.Gallery` extends it.

    Each call is one transaction, so threads and processes can share a gallery and there is nothing to close.
    A `model` is used in place of the gallery's own, and replaces it at the next enrolment. A gallery that was
    never given one follows the built-in model.
    """

    def __init__(self, path: Location = DEFAULT_PATH, model: Model | Location | None = None) -> None:
        if not isinstance(path, str | os.PathLike) or "\0" in os.fspath(path):
            raise GalleryError(f"a gallery is a Gallery or the path of its file, not {reprlib.repr(path)}")
        self.path = Path(path)
        self._given = as_model(model)
        self._stored: Model | None = None
        self._matcher: tuple[object, Matcher] | None = None
        self._lock = threading.Lock()
        with reading(self.path):
            pass  # a foreign or newer file is refused now, before any video is read for it

    def __repr__(self) -> str:
        return f"Gallery({str(self.path)!r})"

    def count_walks(self) -> int:
        with reading(self.path) as database:
            return count_walks(database)

    @property
    def model(self) -> Model:
        with reading(self.path) as database:
            return self._model(database)

    @property
    def follows_builtin_model(self) -> bool:
        with reading(self.path) as database:
            return not (self._given or database.execute("SELECT 1 FROM model").fetchone())

    def people(self) -> dict[str, tuple[int, ...]]:
        """Each person's walk ids, in the order of the names."""
        people: dict[str, list[int]] = {}
        with reading(self.path) as database:
            found = database.execute("SELECT name, w.id FROM people p JOIN walks w ON p.id = person_id ORDER BY 1, 2")
            for name, walk_id in msgspec.convert(found.fetchall(), list[tuple[str, int]]):
                people.setdefault(name, []).append(walk_id)
        return {name: tuple(walk_ids) for name, walk_ids in people.items()}

    def walks(self, name: str | None = None) -> list[EnrolledWalk]:
        """Everyone's walks, or one person's, in the order of name and id."""
        with reading(self.path) as database:
            if name is None:
                return select_walks(database, "ORDER BY name, w.id")
            return select_walks(database, "WHERE person_id = ? ORDER BY w.id", self._person(database, name)[0])

    def walk(self, walk_id: int) -> Walk:
        """A walk as it was stored, with its GEI and keyframes."""
        with reading(self.path) as database:
            return stored_walk(database, self._walk(database, walk_id).id)

    def gei(self, walk_id: int) -> Image:
        return self.walk(walk_id).gei.copy()

    def every_walk(self) -> Generator[tuple[EnrolledWalk, str | None, Walk], None, None]:
        """Each walk's row, its recording's identity and the walk, by name and id, from one view of the gallery."""
        with reading(self.path) as database:
            recordings = dict(database.execute("SELECT id, recording FROM walks"))
            for row in select_walks(database, "ORDER BY name, w.id"):
                yield row, recordings[row.id], stored_walk(database, row.id)

    def find(self, entries: Iterable[Entry]) -> list[EnrolledWalk | None]:
        """For each entry, the walk that `store` would take it for, if it is enrolled already."""
        with reading(self.path) as database:
            return [find_walk(database, entry) for entry in entries]

    def matcher(self, advance: Advance | None = None) -> Matcher:
        """The matcher of everyone enrolled. It is the same object until any process changes the gallery.

        If the model has changed, each walk is embedded again, and `advance` is told how many are done.
        """
        with self._lock:
            with reading(self.path) as database:
                if self._matcher and self._matcher[0] == _revision(database):
                    return self._matcher[1]
                stale = last_walk_id(database) and not is_embedded_with(database, self._model(database))
            if stale and not self._given:  # if the new embeddings cannot be kept, they are made in memory
                with suppress(UnavailableError), writing(self.path) as database:
                    cache_embeddings(database, self._model(database), last_walk_id(database), advance)
            with reading(self.path) as database:
                self._matcher = _revision(database), read_matcher(database, self._model(database), advance)
            return self._matcher[1]

    def add(self, name: str, walks: Walk | Iterable[Walk], source: str | None = None) -> list[int]:
        """Enrol walks that are already found, all or none, and return their ids."""
        walks = walks if isinstance(walks, Iterable) else [walks]
        return [walk.id for walk, _ in self.store([Entry.of(name, walk, source) for walk in walks], strict=True)]

    def store(
        self, entries: Sequence[Entry], strict: bool = False, advance: Advance | None = None
    ) -> list[tuple[EnrolledWalk, bool]]:
        """Store entries in one transaction, and return each one's walk and whether it is new.

        A walk that is there already keeps its id and its person, even another, which is an error if `strict`. One of
        format 1 gains what it lacked.
        """
        return self.assign(entries, strict=strict, advance=advance)

    def assign(
        self,
        entries: Sequence[Entry] = (),
        moves: Mapping[int, str] | None = None,
        erase: Sequence[int] = (),
        *,
        strict: bool = False,
        advance: Advance | None = None,
    ) -> list[tuple[EnrolledWalk, bool]]:
        """In one transaction, erase walks by id, give others to the people named, and `store` entries.

        Ids that are gone are passed over. Erasing the new walks of an earlier call undoes it.
        """
        if not (entries or moves or erase):
            return []
        now = datetime.now(UTC).isoformat(timespec="seconds")
        with writing(self.path) as database:
            erase_walks(database, erase)
            for walk_id, name in (moves or {}).items():
                for walk in select_walks(database, "WHERE w.id = ?", walk_id):
                    self._move(database, walk, name)
            last_id, stored, upgraded = last_walk_id(database), [], False
            for entry in entries:
                known = find_walk(database, entry)
                if known and strict and not same_name(known.person, entry.person):
                    raise GalleryError(already_enrolled(known))
                if known and is_upgrade(entry, known):
                    replace_walk(database, known.id, entry)
                    upgraded = True
                walk_id = known.id if known else insert_walk(database, entry, now)
                stored.append((self._walk(database, walk_id), not known))
            if upgraded:
                clear_embeddings(database)
            # Counting takes time in proportion to the gallery, and the last id is a bound on it.
            if last_walk_id(database) > MAX_WALKS and count_walks(database) > MAX_WALKS:
                raise GalleryError(too_many_walks())
            if self._given:
                keep_model(database, self._given)
            cache_embeddings(database, self._model(database), last_id, advance)
            if moves or erase or upgraded:
                sweep(database, full=upgraded)
        self._given = None
        return stored

    def rename(self, old: str, new: str) -> None:
        """Change a name. The old one is taken out of the stored paths too."""
        self.must_exist()
        with writing(self.path) as database:
            (person_id, old), new = self._person(database, old), checked_name(new)
            clash = "SELECT name FROM people WHERE name_key = ? AND id != ?", (name_key(new), person_id)
            if taken := database.execute(*clash).fetchone():
                raise GalleryError(
                    f"{taken[0]} is already enrolled in {self.path}; choose another name, or if the two are one "
                    "person, use `gaitpipe gallery merge`"
                )
            database.execute("UPDATE people SET name = ?, name_key = ? WHERE id = ?", (new, name_key(new), person_id))
            self._retire_name(database, old, new, walk_ids_of(database, person_id))

    def merge(self, name: str, into: str) -> int:
        """Give all of one person's walks to another who is enrolled, and return how many they were."""
        self.must_exist()
        with writing(self.path) as database:
            (person_id, name), (into_id, into) = self._person(database, name), self._person(database, into)
            if person_id == into_id:
                raise GalleryError(f"both names are {name}'s; name two people to merge")
            give_walks(database, walk_ids := walk_ids_of(database, person_id), into_id)
            self._retire_name(database, name, into, walk_ids)
        return len(walk_ids)

    def move(self, walk_id: int, name: str) -> tuple[str, str]:
        """Give a walk to someone, who need not be enrolled yet, and return whose it was and whose it is."""
        self.must_exist()
        with writing(self.path) as database:
            self._move(database, walk := self._walk(database, walk_id), name)
            if not walk_ids_of(database, self._person(database, walk.person)[0]):
                redact_sources(database, walk.person, [walk.id])
            sweep(database)
            return walk.person, self._walk(database, walk_id).person

    def remove(self, name: str, walk_id: int | None = None, *, on_notice: Notify | None = None) -> int:
        """Erase a person, or one of their walks, and return how many walks went. A person goes with their last walk.

        A model that was trained on them goes too, for the built-in one. That is told to `on_notice`, or is a warning.
        """
        self.must_exist()
        with writing(self.path) as database:
            model = own_model(database, self.path, self._stored)
            # Someone who has no walk may still be in the model, or in a review that was not saved.
            person_id, name = find_person(database, name) or (0, spelling(name))
            theirs = walk_ids_of(database, person_id)
            if walk_id is not None and not (isinstance(walk_id, Integral) and walk_id in theirs):
                raise GalleryError(f"{name} has no walk {walk_id}; `gaitpipe gallery list --walks` shows the ids")
            erased = theirs if walk_id is None else [int(walk_id)]
            digests = digests_of(database, erased)
            marked = marks.forget(database, name if erased == theirs else None, digests)
            objection = model and trained_on(model, name, digests, erased == theirs)
            if not (theirs or marked or objection):
                raise self._nobody(name)
            if objection:
                keep_model(database, None)
                clear_embeddings(database)
            erase_walks(database, erased)
            if erased == theirs:
                redact_sources(database, name)
            sweep(database)
        shrink(self.path)
        if objection:
            with notice_handler(on_notice) as notify:
                advice = f"delete that model's file too, and train again without {name}"
                reason = f"its model {objection}, so the gallery is back on the built-in model; {advice}"
                notify(Notice(str(self.path), "warning", reason))
        return len(erased)

    def use_model(self, model: Model | Location | None, advance: Advance | None = None) -> None:
        """Keep a copy of `model`, or follow the built-in one if it is None, and embed every stored walk with it."""
        chosen = as_model(model)
        with writing(self.path) as database:
            keep_model(database, chosen)
            clear_embeddings(database)  # which also mends a damaged cache
            cache_embeddings(database, chosen or Model.builtin(), 0, advance)
        self._given = None

    def must_exist(self) -> None:
        """Refuse a path at which nobody was ever enrolled, since that is likelier a slip than an empty gallery."""
        if not self.path.exists():
            raise GalleryError(f"there is no gallery {self.path}; start one with `gaitpipe enroll`, or give --gallery")

    def _person(self, database: Connection, name: str) -> tuple[int, str]:
        if found := find_person(database, name):
            return found
        raise self._nobody(name)

    def _nobody(self, name: str) -> GalleryError:
        return GalleryError(f"nobody named {name} is enrolled in {self.path}; `gaitpipe gallery list` shows who is")

    def _walk(self, database: Connection, walk_id: int) -> EnrolledWalk:
        if found := select_walks(database, "WHERE w.id = ?", str(walk_id)):  # as text, it may be of any size
            return found[0]
        raise GalleryError(f"{self.path} has no walk {walk_id}; `gaitpipe gallery list --walks` shows the ids")

    def _move(self, database: Connection, walk: EnrolledWalk, name: str) -> None:
        give_walks(database, [walk.id], person_for(database, name))
        self._stored = follow_walks(database, own_model(database, self.path, self._stored), walk.person, name)

    def _retire_name(self, database: Connection, old: str, new: str, walk_ids: Sequence[int]) -> None:
        """Leave no trace of a name whose last walks are now `new`'s."""
        model = own_model(database, self.path, self._stored)
        self._stored = follow_walks(database, model, old, new, all_walks=True)
        marks.rename(database, old, new)
        redact_sources(database, old, walk_ids)
        sweep(database)

    def _model(self, database: Connection) -> Model:
        if self._given:
            return self._given
        self._stored = own = own_model(database, self.path, self._stored)
        return own or Model.builtin()


def as_model(model: Model | Location | None) -> Model | None:
    if isinstance(model, str | os.PathLike):
        return Model.load(Path(model))
    if not isinstance(model, Model | None):
        raise ModelError(f"a model is a Model or the path of its file, not {type(model).__name__}")
    return model


def already_enrolled(walk: EnrolledWalk) -> str:
    return (
        f"this very walk is already enrolled as {walk.person} (walk {walk.id}); "
        f"if that is wrong, use `gaitpipe gallery move {walk.id} NAME`"
    )


def too_many_walks() -> str:
    return f"a gallery holds at most {MAX_WALKS:,} walks, so nothing was enrolled; remove some, or start another"


def _revision(database: Connection) -> object:
    return database.execute("SELECT revision FROM state").fetchone()
