"""The command line. Each command is `command` in the module of its name, and imports what is heavy when it runs."""

import atexit
import gc
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

import typer

from gaitpipe.cli.output import say
from gaitpipe.config import THREAD_COUNTS
from gaitpipe.errors import GaitpipeError

SUMMARY = "Recognise people by their walk, from ordinary video."
COMMANDS = (
    *("demo", "download", "enroll", "identify", "verify", "gallery", "group", "review", "live", "gei", "embed"),
    *("inspect", "train", "evaluate"),
)
ALGEBRA_COMMANDS = ("train", "evaluate")
LONG_COMMANDS = ("live", "review", *ALGEBRA_COMMANDS)


def build_app(words: Sequence[str]) -> typer.Typer:
    """The program, with the command that `words` name, or else with each one's summary alone.

    Parameters cost Typer the import of Pydantic, and drawn help that of Rich. Either would double `--help`'s time.
    """
    app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback(help=f"{SUMMARY} Start with `gaitpipe demo`.", epilog="--version prints the version.")(lambda: None)
    named = next((word for word in words if word in COMMANDS), None)
    for name in [named] if named else COMMANDS:
        command = import_module(f"gaitpipe.cli.{name}").command
        if not named:
            summary = command.info.help if isinstance(command, typer.Typer) else command.__doc__
            app.command(name, help=summary)(lambda: None)
        elif isinstance(command, typer.Typer):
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


def stop_as_on_ctrl_c() -> None:
    """Let `kill` and a closed terminal unwind the command too, so that it leaves no partial file."""
    for number in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
        if signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)


def main(words: Sequence[str] | None = None) -> None:
    """Run one command and exit: 0 done, 1 some input failed, 2 the call cannot run, 130 interrupted."""
    given = sys.argv[1:] if words is None else words
    name = next(iter(given), None)
    if name == "--version":
        from importlib.metadata import version

        print(f"gaitpipe {version('gaitpipe')}")
        sys.exit(0)
    keep_threads_from_spinning(name)
    if words is None:  # a program that calls this keeps its own signals and collector
        stop_as_on_ctrl_c()
        if name not in LONG_COMMANDS:
            gc.set_threshold(100_000)  # collections during the imports would take 20 ms
    atexit.register(gc.freeze)  # a last collection over all that was imported would take 30 ms
    try:
        build_app(given)(words, prog_name="gaitpipe")
    except GaitpipeError as error:
        problem = str(error)
    except OSError as error:
        problem = ": ".join(str(part) for part in (error.filename, error.strerror or error) if part)
    except MemoryError:
        problem = "there is not enough memory; close other programs, or give fewer inputs or --jobs"
    except KeyboardInterrupt:
        sys.exit(130)
    say(f"error: {problem}")
    sys.exit(2)
