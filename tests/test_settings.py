import re
import tomllib
from pathlib import Path

import msgspec
import pytest
from galleries import run

from gaitpipe import SettingsError, load_settings
from gaitpipe.config import DEFAULTS, changed, validated

CONFIGS = Path(__file__).parents[1] / "configs"


def test_the_default_file_holds_every_default():
    tables = msgspec.json.decode(msgspec.json.encode(DEFAULTS))
    text = (CONFIGS / "default.toml").read_text()
    assert tomllib.loads(text) == {
        name: {k: v for k, v in keys.items() if v is not None} for name, keys in tables.items()
    }
    with_examples = tomllib.loads(re.sub(r"^# (\w+ = )", r"\1", text, flags=re.MULTILINE))
    assert {name: keys.keys() for name, keys in with_examples.items()} == {n: keys.keys() for n, keys in tables.items()}
    assert validated(with_examples) != DEFAULTS


def test_a_file_from_windows_changes_only_what_it_names(tmp_path):
    (file := tmp_path / "mine.toml").write_bytes(b"\xef\xbb\xbf[input]\r\nfps = 30\r\n")
    assert load_settings(file) == changed(DEFAULTS, "input", fps=30.0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[matching]\nneighbours = 3", "no setting matching.neighbours; [matching] has neighbors, top"),
        ("top = 3", "no setting top; the tables are input,"),
        ("input = 3", "input = 3: expected a table"),
        ("[matching]\ntop = 0", "matching.top = 0: Expected `int` >= 1"),
        ("[matching]\nfalse_match_rate = '1%'", "false_match_rate = '1%': Expected `float`, got `str`"),
        ("[input]\nfps = nan", "input.fps = nan"),
        ("[input]\nstart_seconds = inf", "input.start_seconds = inf"),
        ("[input]\nkind = 'video'", "expected one of footage, silhouettes, gei"),
        ("[evaluation]\nmethods = ['raw', 'lda']", "expected one of raw, pca-lda,"),
        ("[input]\nregion_xywh = [0, 0, 9000, 10]", "<= 8192"),
        ("[input]\nstart_seconds = 9\nend_seconds = 3", "end_seconds = 3 is not after start_seconds = 9"),
        ("[cycles]\nlongest_stride_seconds = 0.3", "must be above shortest_stride_seconds"),
        ("[input]\n\nfps = 29,97", "line 3"),
        ("a = " + "[" * 5000, "is not TOML"),
        ("#" * 200_000, "at most 100,000 characters"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_file_names_itself_and_the_fault(tmp_path, text, message):
    (file := tmp_path / "mine.toml").write_text(text)
    with pytest.raises(SettingsError, match=f"mine.toml.*{re.escape(message)}"):
        load_settings(file)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--top 0", "--top 0: Expected `int` >= 1"),
        ("--false-match-rate 5", "--false-match-rate 5.0: Expected `float` < 1"),
        ("--start 5 --end 3", "--end 3 is not after --start 5"),
        ("--region 1,2,3", "--region 1,2,3: expected X,Y,W,H"),
        ("--config absent.toml", "cannot read the settings file absent.toml"),
    ],
)
def test_a_bad_flag_is_named_as_it_was_typed(flags, message):
    ran = run("identify", "door.mp4", *flags.split())
    assert ran.status == 2
    assert message in ran.err
