"""The command line. Each command is `command` in the module of its name, and imports what is heavy when it runs."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module

import typer

from gaitpipe.cli.output import say
from gaitpipe.errors import GaitpipeError

COMMANDS = ("demo", "enroll", "identify", "verify", "gallery", "gei", "inspect", "train", "evaluate", "live")
ALGEBRA_COMMANDS = ("train", "evaluate")
THREAD_COUNTS = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


def build_app(names: Sequence[str] = COMMANDS) -> typer.Typer:
    """The program, with the commands named. Help is plain text, since drawing it with Rich doubles its time."""
    app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)

    @app.callback()
    def program() -> None:
        """Recognise people by their walk, from ordinary video. Start with `gaitpipe demo`."""

    for name in names:
        command = import_module(f"gaitpipe.cli.{name}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def keep_threads_from_spinning(name: str | None) -> None:
    """Pools of threads burn more time waiting than they save on small images. Their sizes are read on import."""
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
    if name not in ALGEBRA_COMMANDS:
        for variable in THREAD_COUNTS:
            os.environ.setdefault(variable, "1")


def main(words: Sequence[str] | None = None) -> None:
    """Run one command and exit: 0 done, 1 some input failed, 2 the call cannot run, 130 interrupted."""
    name = next(iter(sys.argv[1:] if words is None else words), None)
    if name == "--version":
        from importlib.metadata import version

        print(f"gaitpipe {version('gaitpipe')}")
        sys.exit(0)
    keep_threads_from_spinning(name)
    try:
        build_app([name] if name in COMMANDS else COMMANDS)(words, prog_name="gaitpipe")
    except GaitpipeError as error:
        say(f"error: {error}")
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
