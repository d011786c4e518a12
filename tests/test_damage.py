"""A damaged gallery, model or settings file gives a result or a named error, and is never changed."""

from pathlib import Path

import numpy as np
import pytest
from galleries import nearest, small_model, walk_of

from gaitpipe import GaitpipeError, Gallery, Model, Settings, load_settings

ROUNDS = 150


def damaged(data, seed):
    """Flip bits, blank or scramble a stretch, cut the end off, or cut a piece out. Padding is rarely hit."""
    rng, data = np.random.default_rng(seed), bytearray(data)
    used = np.flatnonzero(np.frombuffer(data, np.uint8))
    at = int(rng.choice(used[:1500] if seed % 3 == 0 else used))
    length = min(int(rng.choice([1, 4, 40, 4000])), len(data) - at)
    match seed % 5:
        case 0:
            for place in (at, *rng.choice(used, 2)):
                data[place] ^= 1 << int(rng.integers(8))
        case 1:
            data[at : at + length] = bytes(length)
        case 2:
            data[at : at + length] = rng.bytes(length)
        case 3:
            del data[at + 1 :]
        case 4:
            del data[at : at + length]
    return bytes(data)


def outcomes(path, *uses):
    """What each use gave for each damaged copy of the file. None stands for an error that named the file."""
    whole, results = path.read_bytes(), []
    for seed in range(ROUNDS):
        for use in uses:
            path.write_bytes(data := damaged(whole, seed))
            try:
                results.append(use())
            except GaitpipeError as error:
                assert path.name in str(error), seed
                assert path.read_bytes() == data, seed
                results.append(None)
    return results


@pytest.mark.parametrize("model", [lambda: None, small_model], ids=["built-in model", "own model"])
def test_damaged_galleries(tmp_path, model):
    gallery = Gallery(path := tmp_path / "gallery.db", model())
    for person in range(1, 5):
        gallery.add(f"person {person}", [walk_of(person)], "door.mp4")

    def read():
        before = path.read_bytes()
        assert nearest(opened := Gallery(path), walk_of(2)).walk_id == 2
        assert all(np.array_equal(opened.gei(n), walk_of(n).gei) for n in range(1, 5))
        assert len(opened.people()) <= len(opened.walks()) <= 4
        # Damage to the cache's label looks like a new built-in model, so the cache is made again.
        assert path.read_bytes() == before or Model.builtin().fingerprint.encode() not in before
        return True

    results = outcomes(
        path, read, lambda: Gallery(path).add("eve", [walk_of(5)]), lambda: Gallery(path).remove("person 1")
    )
    assert results.count(None) > ROUNDS


def test_damaged_models(tmp_path):
    small_model().save(path := tmp_path / "model.npz")
    results = outcomes(path, lambda: Model.load(path).embed(walk_of(1).gei[None]))
    assert all(
        result is None or np.array_equal(result, small_model().embed(walk_of(1).gei[None])) for result in results
    )
    assert sum(result is None for result in results) > ROUNDS / 2


def test_damaged_settings(tmp_path):
    (path := tmp_path / "mine.toml").write_bytes((Path(__file__).parents[1] / "configs/default.toml").read_bytes())
    assert set(map(type, outcomes(path, lambda: load_settings(path)))) == {Settings, type(None)}
