"""The enrolled people: their walks' GEIs, and the model that compares them."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from sqlite3 import Connection
from typing import Any

import msgspec

from gaitpipe.errors import GalleryError
from gaitpipe.gallery.embeddings import Advance, cache_embeddings, is_embedded_with, read_embeddings
from gaitpipe.gallery.file import Damaged, UnavailableError, compact, reading, writing
from gaitpipe.gallery.walks import (
    EnrolledWalk,
    Entry,
    checked_name,
    count_walks,
    insert_walk,
    last_walk_id,
    select_walks,
    stored_gei,
)
from gaitpipe.matching.matcher import Matcher
from gaitpipe.models.model import Model
from gaitpipe.records import Image, Walk

Location = str | os.PathLike[str]

MOST_GEIS = 1_000_000


class Gallery:
    """One SQLite file of enrolled people, which is made by the first enrolment.

    Each call is one transaction, so threads and processes can share a gallery and there is nothing to close.
    A `model` is used in place of the gallery's own, and replaces it at the next enrolment. A gallery that was
    never given one follows the built-in model.
    """

    def __init__(self, path: Location = "gallery.db", model: Model | Location | None = None) -> None:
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
            return self._follows_builtin(database)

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
            return select_walks(database, "WHERE person_id = ? ORDER BY w.id", self._person_id(database, name))

    def gei(self, walk_id: int) -> Image:
        with reading(self.path) as database:
            if not database.execute(
                "SELECT 1 FROM walks WHERE id = ?", (str(walk_id),)
            ).fetchone():  # text: of any size
                raise GalleryError(f"{self.path} has no walk {walk_id}")
            return stored_gei(database, int(walk_id))

    def matcher(self, advance: Advance | None = None) -> Matcher:
        """The matcher of everyone enrolled. It is the same object until any process changes the gallery.

        If the built-in model has changed, each walk is embedded again, and `advance` is told how many are done.
        """
        with self._lock:
            with reading(self.path) as database:
                if self._matcher and self._matcher[0] == _revision(database):
                    return self._matcher[1]
                follows = self._follows_builtin(database)
                stale = follows and last_walk_id(database) and not is_embedded_with(database, Model.builtin())
            if stale:  # if the new embeddings cannot be kept, they are made in memory
                with suppress(UnavailableError), writing(self.path) as database:
                    cache_embeddings(database, self._model(database), last_walk_id(database), advance)
            with reading(self.path) as database:
                self._matcher = _revision(database), self._read_matcher(database)
            return self._matcher[1]

    def enroll(self, name: str, *inputs: Location, **options: Any) -> list[EnrolledWalk]:
        """Enrol the walks in `inputs` as one person. The options are those of `gaitpipe.enroll`."""
        from gaitpipe.api.enroll import enroll

        return enroll(name, inputs, self, **options)

    def add(self, name: str, walks: Iterable[Walk], source: str | None = None) -> list[int]:
        """Enrol walks that are already found, all or none, and return their ids."""
        return [walk.id for walk, _ in self.store([Entry.of(name, walk, source) for walk in walks], strict=True)]

    def store(
        self, entries: Sequence[Entry], strict: bool = False, advance: Advance | None = None
    ) -> list[tuple[EnrolledWalk, bool]]:
        """Store entries in one transaction, and return each one's walk and whether it is new.

        A walk that is there already is left as it is, even under another name, which is an error if `strict`.
        """
        if not entries:
            return []
        now = datetime.now(UTC).isoformat(timespec="seconds")
        with writing(self.path) as database:
            last_id = last_walk_id(database)
            stored = [insert_walk(database, entry, now) for entry in entries]
            for entry, (walk, _) in zip(entries, stored, strict=True):
                if strict and walk.person != entry.person:
                    raise GalleryError(already_enrolled(walk))
            # Counting takes time in proportion to the gallery, and the last id is a bound on it.
            if last_walk_id(database) > MOST_GEIS and count_walks(database) > MOST_GEIS:
                raise GalleryError(too_many_geis())
            if self._given:
                _keep_model(database, self._given)
            cache_embeddings(database, self._model(database), last_id, advance)
        self._given = None
        return stored

    def rename(self, old: str, new: str) -> None:
        self.must_exist()
        with writing(self.path) as database:
            person_id, new = self._person_id(database, old), checked_name(new)
            if database.execute("SELECT 1 FROM people WHERE name = ? AND id != ?", (new, person_id)).fetchone():
                raise GalleryError(f"{new} is already enrolled in {self.path}; choose another name")
            database.execute("UPDATE people SET name = ? WHERE id = ?", (new, person_id))

    def remove(self, name: str, walk_id: int | None = None) -> int:
        """Erase a person, or one of their walks, and return how many walks went. A person goes with their last walk."""
        self.must_exist()
        with writing(self.path) as database:
            person_id = self._person_id(database, name)
            theirs = [own for (own,) in database.execute("SELECT id FROM walks WHERE person_id = ?", (person_id,))]
            if walk_id is not None and walk_id not in theirs:
                raise GalleryError(f"{name} has no walk {walk_id}; `gaitpipe gallery list --walks` shows the ids")
            erased = theirs if walk_id is None else [walk_id]
            database.executemany("DELETE FROM walks WHERE id = ?", [(own,) for own in erased])
            if erased == theirs:
                database.execute("DELETE FROM people WHERE id = ?", (person_id,))
        try:
            compact(self.path)
        except GalleryError as error:
            raise GalleryError(
                f"the walks are removed, but pieces may stay in {self.path} until the next removal, "
                f"because the file could not be rewritten: {error.__cause__}"
            ) from error
        return len(erased)

    def use_model(self, model: Model | Location | None, advance: Advance | None = None) -> None:
        """Keep a copy of `model`, or follow the built-in one if it is None, and embed every stored GEI with it."""
        chosen = as_model(model)
        with writing(self.path) as database:
            _keep_model(database, chosen)
            database.execute("UPDATE state SET embedded_with = ''")  # which also mends a damaged cache
            cache_embeddings(database, chosen or Model.builtin(), 0, advance)
        self._given = None

    def export(self, folder: Location) -> int:
        """Write every GEI as FOLDER/<person>/walk<id>.png, with a table of them, and return how many there are."""
        from gaitpipe.gallery.export import export

        with reading(self.path) as database:
            walks = select_walks(database, "ORDER BY name, w.id")
            export(((walk, stored_gei(database, walk.id)) for walk in walks), Path(folder))
        return len(walks)

    def must_exist(self) -> None:
        """Refuse a path at which nobody was ever enrolled, since that is likelier a slip than an empty gallery."""
        if not self.path.exists():
            raise GalleryError(f"there is no gallery {self.path}; start one with `gaitpipe enroll`, or give --gallery")

    def _person_id(self, database: Connection, name: str) -> int:
        found = database.execute("SELECT id FROM people WHERE name = ?", (checked_name(name),)).fetchone()
        if not found:
            raise GalleryError(f"nobody named {name} is enrolled in {self.path}; `gaitpipe gallery list` shows who is")
        return int(found[0])

    def _follows_builtin(self, database: Connection) -> bool:
        return not (self._given or database.execute("SELECT 1 FROM model").fetchone())

    def _model(self, database: Connection) -> Model:
        if self._given:
            return self._given
        found = database.execute("SELECT fingerprint FROM model").fetchone()
        if not found:
            return Model.builtin()
        if not self._stored or self._stored.fingerprint != found[0]:
            (npz,) = msgspec.convert(database.execute("SELECT npz FROM model").fetchone(), tuple[bytes])
            self._stored = Model.from_bytes(npz, f"the model in {self.path}")
        return self._stored

    def _read_matcher(self, database: Connection) -> Matcher:
        model = self._model(database)
        names = msgspec.convert(dict(database.execute("SELECT id, name FROM people")), dict[int, str])
        walk_ids, person_ids, vectors = read_embeddings(database, model)
        if names.keys() != set(person_ids):
            raise Damaged("its people and its walks disagree")
        return Matcher(model, [names[person_id] for person_id in person_ids], walk_ids, vectors)


def as_model(model: Model | Location | None) -> Model | None:
    return Model.load(Path(model)) if isinstance(model, str | os.PathLike) else model


def already_enrolled(walk: EnrolledWalk) -> str:
    return f"this very walk is already enrolled as {walk.person} (walk {walk.id}); remove it there first"


def too_many_geis() -> str:
    return f"a gallery holds at most {MOST_GEIS:,} GEIs, so nothing was enrolled; remove some, or start another gallery"


def _revision(database: Connection) -> object:
    return database.execute("SELECT revision FROM state").fetchone()


def _keep_model(database: Connection, model: Model | None) -> None:
    database.execute("DELETE FROM model")
    if model:
        database.execute("INSERT INTO model VALUES (?, ?)", (model.fingerprint, model.to_bytes()))
