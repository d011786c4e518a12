"""Commands for the user to copy."""

import json
import os
import shlex
import subprocess

from msgspec.structs import asdict

from gaitpipe.config import DEFAULTS, Settings

FLAGS = {
    ("input", "kind"): "--as",
    ("input", "fps"): "--fps",
    ("input", "start_seconds"): "--start",
    ("input", "end_seconds"): "--end",
    ("input", "region_xywh"): "--region",
    ("segmentation", "segmenter"): "--segmenter",
}
NOT_OF_READING = ("matching", "batch", "live", "evaluation")


def command_line(*words: object) -> str:
    """A call of gaitpipe, quoted for this system's shell."""
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    return join(["gaitpipe", *map(str, words)])


def reading_options(settings: Settings) -> tuple[list[str], str]:
    """The flags with which a command reads a recording as `settings` do, and as TOML whatever has no flag."""
    flags, lines = [], []
    for section, values in asdict(settings).items():
        for key, value in asdict(values).items() if section not in NOT_OF_READING else ():
            if value == getattr(getattr(DEFAULTS, section), key):
                continue
            if (section, key) in FLAGS and ":" not in str(value):  # a user's own segmenter has no flag
                flags += [FLAGS[section, key], ",".join(map(str, value)) if isinstance(value, tuple) else str(value)]
            else:
                lines.append(f"{section}.{key} = {json.dumps(value, ensure_ascii=False)}\n")
    return flags, "".join(lines)
