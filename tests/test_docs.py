"""The examples in the README and the guides run as they are written, on the sample videos."""

import json
import re
import shlex
import tomllib
from pathlib import Path

import pytest
from galleries import run

import gaitpipe
from gaitpipe.config import validated
from gaitpipe.lines import blank_line
from gaitpipe.simulation.scenes import Scene
from gaitpipe.simulation.walkers import passing

ROOT, SAMPLES = Path(__file__).parents[1], gaitpipe.sample_folder()
ENROLLED = [f"{name}/{view}.mp4" for name in ("ada", "bo", "chen") for view in ("side", "diagonal")]
STAND_INS = {
    "ada.mp4": SAMPLES / "enroll/ada/side.mp4",
    "bo.mp4": SAMPLES / "enroll/bo/side.mp4",
    "door.mp4": SAMPLES / "identify/ada-side.mp4",
    **{f"people/{clip}": SAMPLES / "enroll" / clip for clip in ENROLLED},
    "clips/door.mp4": SAMPLES / "identify/ada-side.mp4",
    "clips/yard.mp4": SAMPLES / "identify/stranger-side.mp4",
    "sample_videos": SAMPLES,
    "configs": ROOT / "configs",
}


def examples(text):
    """Each fenced block with its language, and each `gaitpipe` command of the shell blocks but those that never end."""
    for language, code in re.findall(r"^```(\w*)\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        if language not in ("sh", "bash", "console", ""):
            yield language, code
            continue
        for words in re.findall(r"^(?:\$ )?(?:\S*/)?gaitpipe (.*)", code.replace("\\\n", ""), re.MULTILINE):
            if not words.startswith(("live", "review", "download")):
                yield "command", words


@pytest.mark.parametrize("page", ["README.md", "docs/recorded-video.md", "docs/api.md", "docs/formats.md"])
def test_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, target in STAND_INS.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).symlink_to(target)
    text, names = (ROOT / page).read_text(encoding="utf-8"), {}
    if "two-people.mp4" in text:
        Scene((passing(11), passing(12, start=2.5))).write(tmp_path / "two-people.mp4")
    assert list(examples(text))
    for language, code in examples(text):
        if language == "command":
            ran = run(*shlex.split(code, comments=True))
            assert ran.status == 0 and ran.out, (code, ran)
        elif language == "python":
            exec(compile(code, page, "exec"), names)
        elif language == "toml":
            validated(tomllib.loads(code))
        elif language == "json":
            assert json.loads(code).keys() == blank_line("", "").keys()
