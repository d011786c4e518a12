"""The gallery loses nothing, and keeps nothing that was removed."""

import multiprocessing
import os
import resource
import signal
import sqlite3
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
from galleries import nearest, noise_walks, run, walk_of

from gaitpipe import Gallery, GalleryError, Walk
from gaitpipe.gallery import file as gallery_file
from gaitpipe.gallery.walks import Entry

PROCESSES = multiprocessing.get_context("spawn")


@pytest.fixture
def gallery(tmp_path):
    gallery = Gallery(tmp_path / "gallery.db")
    gallery.add("ada", [walk_of(1)])
    return gallery


def in_processes(*calls):
    processes = [PROCESSES.Process(target=call[0], args=call[1:]) for call in calls]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    return [process.exitcode for process in processes]


def die_while_enrolling(path):
    entries = [Entry.of("bo", walk, None) for walk in noise_walks(260)]  # more than SQLite holds back in memory
    Gallery(path).store(entries, advance=lambda amount: os.kill(os.getpid(), signal.SIGKILL))


@pytest.mark.parametrize("first", [True, False])
def test_a_process_killed_in_mid_enrolment_leaves_the_gallery_as_it_was(gallery, first):
    if first:
        gallery.path.unlink()
    before = gallery.people()
    assert in_processes((die_while_enrolling, gallery.path)) == [-signal.SIGKILL]
    assert gallery.path.stat().st_size > 500_000
    assert {file.stat().st_mode & 0o777 for file in gallery.path.parent.iterdir()} == {0o600}
    assert Gallery(gallery.path).people() == before
    gallery.add("chen", [walk_of(3)])
    assert nearest(gallery, walk_of(3)).person == "chen"


def enrol_one_by_one(path, name, seed, barrier):
    barrier.wait()
    for walk in noise_walks(15, seed):
        Gallery(path).add(name, [walk])


def test_two_processes_enrol_into_a_new_gallery_at_once(tmp_path):
    path, barrier = tmp_path / "gallery.db", PROCESSES.Barrier(2)
    assert in_processes(*[(enrol_one_by_one, path, name, ord(name), barrier) for name in "ab"]) == [0, 0]
    gallery = Gallery(path)
    assert {name: len(ids) for name, ids in gallery.people().items()} == {"a": 15, "b": 15}
    assert all(
        np.array_equal(gallery.gei(i), w.gei) for i, w in zip(gallery.people()["a"], noise_walks(15, 97), strict=True)
    )


def test_threads_share_one_gallery(gallery):
    def enrol_and_find(person):
        gallery.add(str(person), [walk_of(person)])
        return nearest(gallery, walk_of(person)).person

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(enrol_and_find, range(2, 10))) == list(map(str, range(2, 10)))


def enrol_with_no_room(path):
    resource.setrlimit(resource.RLIMIT_FSIZE, (path.stat().st_size + 30_000,) * 2)
    with pytest.raises(GalleryError, match="disk is full"):
        Gallery(path).add("bo", noise_walks(20))


def test_a_full_disk_loses_nothing(gallery):
    assert in_processes((enrol_with_no_room, gallery.path)) == [0]
    assert gallery.people() == {"ada": (1,)}
    assert np.array_equal(gallery.gei(1), walk_of(1).gei)
    assert len(gallery.add("bo", noise_walks(20))) == 20


def test_a_gallery_that_stays_locked_says_so(gallery, monkeypatch):
    monkeypatch.setattr(gallery_file, "LOCK_WAIT_SECONDS", 0.01)
    with gallery_file.writing(gallery.path), pytest.raises(GalleryError, match="another program has held"):
        gallery.add("bo", [walk_of(2)])


def executed(statement):
    def spoil(path):
        with closing(sqlite3.connect(path)) as database:
            database.executescript(statement)

    return spoil


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_text("my thesis\n" * 100), "not a gaitpipe gallery"),
        (lambda path: path.write_text("\n"), "not a gaitpipe gallery"),
        (lambda path: path.unlink() or executed("CREATE TABLE notes (text)")(path), "not a gaitpipe gallery"),
        (executed("PRAGMA user_version = 3"), "format 3.*upgrade"),
        (executed("DROP TABLE packed_walks"), "is damaged"),
        (lambda path: os.truncate(path, 10_000), "is damaged"),
    ],
)
def test_a_foreign_newer_or_damaged_file_is_refused_by_name_and_left_alone(gallery, spoil, message):
    spoil(gallery.path)
    before = gallery.path.read_bytes()
    for use in (
        lambda: Gallery(gallery.path),
        lambda: gallery.add("bo", [walk_of(2)]),
        lambda: gallery.use_model(None),
    ):
        with pytest.raises(GalleryError, match=message) as refusal:
            use()
        assert str(gallery.path) in str(refusal.value)
    assert [file.read_bytes() for file in gallery.path.parent.iterdir()] == [before]


def test_a_folder_or_a_pipe_is_no_gallery(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for path in (tmp_path, tmp_path / "pipe"):
        assert "is not a file" in run("gallery", "list", "--gallery", path).err


@pytest.mark.parametrize(
    "damage", ["walks SET person_id = 3 - person_id", "embeddings SET data = zeroblob(length(data))"]
)
def test_an_embedding_that_changed_or_changed_hands_is_noticed_and_can_be_made_again(gallery, damage):
    gallery.add("bo", [walk_of(2)])
    executed(f"UPDATE {damage}")(gallery.path)
    with pytest.raises(GalleryError, match="use-model"):
        gallery.matcher()
    gallery.use_model(None)
    assert nearest(gallery, walk_of(1)).walk_id == 1


def test_an_empty_file_becomes_a_gallery_that_only_its_owner_reads(tmp_path):
    (path := tmp_path / "gallery.db").touch(0o644)
    Gallery(path).add("ada", [walk_of(1)])
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_removed_person_leaves_no_bytes(gallery):
    rng = np.random.default_rng(0)
    names = [f"person-{rng.bytes(12).hex()}" for _ in range(150)]  # in no order, so that index pages split and merge
    walks = noise_walks(len(names))
    gallery.store([Entry.of(name, walk, f"{name}.mp4") for name, walk in zip(names, walks, strict=True)])
    gallery.rename(names[0], renamed := "known-by-another-name")
    for name, walk in list(zip([renamed, *names[1:]], walks, strict=True))[::10]:
        with closing(sqlite3.connect(gallery.path)) as database:
            (vector,) = database.execute(
                "SELECT data FROM embeddings WHERE walk_id = ?", gallery.people()[name]
            ).fetchone()
        pixels = zlib.compress(walk.gei.tobytes(), 3)
        traces = [name.encode(), pixels[50:80], pixels[-80:-50], vector[:16], Entry.of(name, walk, None).digest]
        assert all(trace in gallery.path.read_bytes() for trace in traces)
        gallery.remove(name)
        (left,) = [file.read_bytes() for file in gallery.path.parent.iterdir()]
        assert not any(trace in left for trace in [*traces, names[0].encode()])
    assert len(gallery.people()) == 136


@pytest.mark.parametrize("seed", range(3))
def test_no_order_of_changes_leaves_a_copy_of_an_erased_walk(gallery, seed):
    """Rows of many sizes, erased before and after the file sheds its zeroed rows."""
    rng, living, erased = np.random.default_rng(seed), {}, []
    for step in range(12):
        entries = []
        for _ in range(40 if step % 4 == 0 else 0):
            gei, rows = np.zeros((128, 88), np.uint8), rng.choice([4, 8, 30, 128])
            gei[:rows] = rng.integers(0, 256, (rows, 88))
            entries.append(Entry.of(f"p{rng.bytes(8).hex()}", Walk(gei), rng.bytes(rng.integers(8, 200)).hex()))
        for entry, (walk, _) in zip(entries, gallery.store(entries), strict=True):
            living[walk.id] = [entry.person.encode(), entry.source[:16].encode(), entry.digest, entry.packed[60:90]]
        going = rng.choice(list(living), len(living) // 3, replace=False).tolist()
        gallery.assign(erase=going)
        erased += [trace for walk_id in going for trace in living.pop(walk_id)]
        left = gallery.path.read_bytes()
        assert not any(trace in left for trace in erased)
        assert all(trace in left for traces in living.values() for trace in traces)
    assert len(gallery.matcher().walk_ids) == len(living) + 1
