"""The gallery's copy of a trained model, which holds statistics of the people it was trained on."""

from collections.abc import Sequence
from pathlib import Path
from sqlite3 import Connection

import msgspec

from gaitpipe.gallery.names import same_name, spelling
from gaitpipe.models.model import Model


def own_model(database: Connection, path: Path, known: Model | None) -> Model | None:
    """The copy, if there is one. It is not read again if it is the `known` model."""
    if not (found := database.execute("SELECT fingerprint FROM model").fetchone()):
        return None
    if known and known.fingerprint == found[0]:
        return known
    (npz,) = msgspec.convert(database.execute("SELECT npz FROM model").fetchone(), tuple[bytes])
    return Model.from_bytes(npz, f"the model in {path}")


def keep_model(database: Connection, model: Model | None) -> None:
    database.execute("DELETE FROM model")
    if model:
        database.execute("INSERT INTO model VALUES (?, ?)", (model.fingerprint, model.to_bytes()))


def trained_on(model: Model, name: str, digests: Sequence[bytes], all_walks: bool) -> str | None:
    """Why the model cannot stay once these walks of `name` are erased, if so."""
    if model.people is None:
        return "does not say whom it was trained on" if digests else None
    named = all_walks and any(same_name(name, person) for person in model.people)
    if named or not model.walk_digests.isdisjoint(digests):
        return f"was trained on {name}"
    return None


def follow_walks(
    database: Connection, model: Model | None, old: str, new: str, all_walks: bool = False
) -> Model | None:
    """Keep the copy's list of people true when walks of `old` become `new`'s, and return the copy."""
    if not (model and model.people and any(same_name(old, person) for person in model.people)):
        return model
    people = {person for person in model.people if not (all_walks and same_name(old, person))} | {spelling(new)}
    keep_model(database, changed := model.with_people(people))
    relabel = "UPDATE state SET embedded_with = ? WHERE embedded_with = ?"
    database.execute(relabel, (changed.fingerprint, model.fingerprint))
    return changed
