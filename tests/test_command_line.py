"""What every command shares: start-up, text, CSV, pipes and signals."""

import csv
import os
import pty
import re
import signal
import subprocess
import sys
import tempfile
import termios
from pathlib import Path

import cv2
import pytest
from galleries import run, walk_of
from hypothesis import given
from hypothesis import strategies as st
from readers import read_csv

import gaitpipe
from gaitpipe.cli import COMMANDS
from gaitpipe.cli.output import printable
from gaitpipe.spreadsheet import csv_writer

PROGRAM = [sys.executable, "-m", "gaitpipe"]
CLIP = gaitpipe.sample_folder() / "identify/ada-side.mp4"


@pytest.fixture
def enrolled(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    gaitpipe.Gallery().add("李雷\x1b[2J", [walk_of(1)])
    cv2.imwrite("gei.png", walk_of(1).gei)


def imported_by(*words):
    done = subprocess.run([sys.executable, "-X", "importtime", *PROGRAM[1:], *words], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-500:]
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_help_imports_nothing_heavy():
    assert not imported_by("--help") & {"numpy", "cv2", "av", "pydantic", "rich"}


@pytest.mark.parametrize("words", [("identify", CLIP), ("enroll", "ada", CLIP)])
def test_the_main_job_imports_no_slow_library(enrolled, words):
    assert not imported_by(*words) & {"scipy", "sklearn", "matplotlib", "starlette", "dask", "tqdm"}


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_is_listed_and_takes_json_and_config(name):
    assert f"\n  {name} " in run("--help").out
    text = run(name, *["list"] * (name == "gallery"), "--help").out
    assert "--json" in text and "--config" in text


def test_the_api_is_named_as_the_commands_are():
    import gaitpipe.live  # a subpackage, once imported, takes the place of any function of its name

    assert all(callable(getattr(gaitpipe, name)) for name in gaitpipe.__all__)
    assert {*COMMANDS, "Gallery"} - {"gallery"} <= set(gaitpipe.__all__)


def test_type_checkers_see_every_export():
    stub = Path(gaitpipe.__file__).with_suffix(".pyi").read_text()
    assert sorted(re.findall(r" as (\w+)", stub)) == sorted(gaitpipe.__all__)


def test_a_name_cannot_command_the_terminal_or_overtax_its_encoding(enrolled):
    done = subprocess.run(
        [*PROGRAM, "gallery", "list"], capture_output=True, env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )
    assert done.stdout.startswith(rb"\u674e\u96f7\x1b[2J  1 walk")
    assert run("gallery", "list", "--json").column("person") == ["李雷\x1b[2J"]


@given(st.text(st.characters()))
def test_any_text_is_printed_as_one_line(text):
    shown = printable(f"{text}\u202e\udcff\n")
    assert shown.splitlines() == [shown]
    assert shown.endswith(r"\u202e\udcff\n")
    assert min(shown.encode()) >= 32


@given(st.lists(st.text() | st.text("=+-@' \t\r\n\",1")))
def test_csv_cells_come_back_whole_and_none_is_a_formula(cells):
    with tempfile.TemporaryDirectory() as folder:
        with csv_writer(path := Path(folder, "table.csv"), ["name", "number"]) as write:
            for cell in cells:
                write({"name": cell, "number": -1})
        assert list(read_csv(path)) == [{"name": cell, "number": "-1"} for cell in cells]
        with path.open(encoding="utf-8", newline="") as file:
            assert not any(name.lstrip().startswith(tuple("=+-@")) for name, _ in csv.reader(file))


def test_a_closed_pipe_ends_the_command_quietly(enrolled):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*PROGRAM, "identify", "gei.png", "--csv", "out.csv"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")
    assert sorted(path.name for path in Path().iterdir()) == [".gaitpipe-outputs", "gallery.db", "gei.png", "out.csv"]


def test_ctrl_c_ends_the_command_quietly(enrolled):
    words = [*PROGRAM, "identify", *[CLIP] * 200, "--csv", "out.csv"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True) as process:
        process.stdout.readline()
        os.killpg(process.pid, signal.SIGINT)
        assert (process.communicate()[1], process.returncode) == (b"", 130)
    assert sorted(path.name for path in Path().iterdir()) == [".gaitpipe-outputs", "gallery.db", "gei.png", "out.csv"]


def test_a_terminal_gets_a_progress_bar_and_standard_output_only_results(enrolled):
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    done = subprocess.run([*PROGRAM, "identify", CLIP, "--json"], stdout=subprocess.PIPE, stderr=terminal)
    assert b"0%|" in os.read(screen, 10_000)
    assert len(done.stdout.splitlines()) == 1
    os.close(screen)
    os.close(terminal)
