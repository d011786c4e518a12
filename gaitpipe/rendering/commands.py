"""Commands for the user to copy."""

import os
import shlex
import subprocess


def command_line(*words: object) -> str:
    """A call of gaitpipe, quoted for this system's shell."""
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    return join(["gaitpipe", *map(str, words)])
