"""The rules for outputs: what may be replaced, who may read it, and what an interruption leaves."""

import os
import shutil
import stat
import sys

import pytest
from readers import read_csv

from gaitpipe.errors import OutputError
from gaitpipe.files import PARTIAL_PREFIX, RECEIPTS, OutputFile, OutputFolder, content_identity
from gaitpipe.spreadsheet import csv_output

posix = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no modes")


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def write_masks(folder, inputs, count):
    with OutputFolder(folder, "mask", inputs).written() as scratch:
        for number in range(count):
            (scratch / f"{number}.png").write_bytes(b"mask %d of %d" % (number, count))


@pytest.mark.parametrize(
    ("kind", "inputs", "allowed"),
    [("page", "ab", True), ("page", "abc", True), ("page", "a", False), ("page", "c", False), ("model", "ab", False)],
)
def test_an_output_replaces_only_its_own_kind_for_the_same_inputs(tmp_path, kind, inputs, allowed):
    OutputFile(tmp_path / "out", "page", "ab").write(b"first")
    if allowed:
        OutputFile(tmp_path / "out", kind, inputs).write(b"second")
    else:
        with pytest.raises(OutputError, match="there already"):
            OutputFile(tmp_path / "out", kind, inputs)
    assert (tmp_path / "out").read_bytes() == (b"second" if allowed else b"first")


def test_a_users_file_an_edited_output_a_link_and_a_folder_are_refused_before_the_work(tmp_path):
    (tmp_path / "gallery.db").write_bytes(b"people")
    (tmp_path / "link").symlink_to("gallery.db")
    (tmp_path / "folder").mkdir()
    OutputFile(tmp_path / "edited", "page", "a").write(b"ours")
    (tmp_path / "edited").write_bytes(b"ours, with notes")
    for name in ("gallery.db", "link", "folder", "edited", "gallery.db/below"):
        with pytest.raises(OutputError):
            OutputFile(tmp_path / name, "page", "a")


def test_a_file_that_appears_during_the_work_is_kept(tmp_path):
    output = OutputFile(tmp_path / "out", "page", "a")
    output.path.write_bytes(b"theirs")
    with pytest.raises(OutputError):
        output.write(b"ours")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"theirs"]


def test_each_input_keeps_its_own_numbered_name(tmp_path):
    for who in "abab":
        OutputFile.numbered(tmp_path / "side.html", "page", who).write(who.encode())
    assert {p.name: p.read_text() for p in tmp_path.glob("*.html")} == {"side.html": "a", "side~2.html": "b"}


def test_a_set_of_files_is_replaced_as_a_whole_and_only_by_its_own_input(tmp_path):
    write_masks(tmp_path, "a", 5)
    write_masks(tmp_path, "a", 2)
    with pytest.raises(OutputError):
        write_masks(tmp_path, "b", 1)
    assert sorted(path.name for path in tmp_path.iterdir()) == [RECEIPTS, "0.png", "1.png"]


@posix
@pytest.mark.parametrize(
    ("given", "folders", "files"),
    [(0o755, 0o700, 0o600), (0o775, 0o700, 0o600), (0o770, 0o770, 0o660), (0o2775, 0o2770, 0o660)],
)
def test_outputs_are_private_unless_the_folder_was_made_for_a_group(tmp_path, given, folders, files):
    tmp_path.chmod(given)
    OutputFile(tmp_path / "new" / "deeper" / "out", "page", "a").write(b"page")
    write_masks(tmp_path / "masks", "a", 1)
    assert mode(tmp_path) == given
    assert {(path.is_dir(), mode(path)) for path in tmp_path.rglob("*")} == {(True, folders), (False, files)}


def test_an_interrupted_table_keeps_its_rows_and_replaces_no_earlier_one(tmp_path):
    for name in ("first", "second"):
        with pytest.raises(KeyboardInterrupt), csv_output(OutputFile(tmp_path / "t.csv", "table", "a"), "n") as write:
            write({"n": name})
            raise KeyboardInterrupt
    assert list(read_csv(tmp_path / "t.csv")) == [{"n": "first"}]
    assert list(read_csv(tmp_path / "t.interrupted.csv")) == [{"n": "second"}]


@pytest.mark.parametrize("size", [10, 5_000_000])
def test_identity_follows_the_content_and_not_the_name(tmp_path, size):
    (tmp_path / "a").write_bytes(bytes(size))
    shutil.copy(tmp_path / "a", tmp_path / "copy")
    (tmp_path / "other").write_bytes(bytes(size - 1) + b"x")
    first, copy, other = (content_identity([tmp_path / name]) for name in ("a", "copy", "other"))
    assert first == copy != other


@pytest.mark.parametrize("path", ["", ".", "/", "a\0", 3, None])
def test_what_names_no_file_is_refused(path):
    with pytest.raises(OutputError, match="needs the name of a file"):
        OutputFile(path, "table", ())


def test_what_a_killed_run_left_is_cleared_once_it_is_old(tmp_path):
    old_file, old, busy = (tmp_path / f"{PARTIAL_PREFIX}{name}" for name in ("a.csv", "b", "c"))
    for path in (old_file, old / "mask.png", busy / "mask.png"):
        path.parent.mkdir(exist_ok=True)
        path.touch()
    for path in (old_file, old / "mask.png", old, busy):
        os.utime(path, (0, 0))
    OutputFile(tmp_path / "t.csv", "table", ()).write(b"1")
    assert list(tmp_path.glob(f"{PARTIAL_PREFIX}*")) == [busy]
