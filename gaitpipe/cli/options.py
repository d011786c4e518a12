"""The flags that commands share, declared once."""

import functools
import inspect
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

from gaitpipe.cli.output import Output
from gaitpipe.config import DEFAULTS, Kind, SegmenterName, Settings, changed, load_settings
from gaitpipe.errors import SettingsError

DEFAULT_GALLERY = Path("gallery.db")
INPUT_HELP = "A video, a folder of frames or silhouettes, a GEI image, or a tree of these."

Inputs = Annotated[list[str], typer.Argument(metavar="INPUT", help=INPUT_HELP)]
GalleryFile = Annotated[Path, typer.Option("--gallery", metavar="FILE", help="The gallery of enrolled people.")]
ModelFile = Annotated[
    Path | None, typer.Option("--model", metavar="FILE", help="A model from `gaitpipe train`, for the built-in one.")
]


class Flag(NamedTuple):
    """A flag that overrides the setting `section.key`."""

    name: str
    section: str
    key: str
    type: Any
    metavar: str
    help: str
    parse: Callable[[Any], Any] = lambda value: value


def parse_region(text: str) -> list[int]:
    try:
        x, y, width, height = map(int, text.split(","))
    except ValueError:
        raise SettingsError(f"--region {text}: expected X,Y,W,H as four whole numbers, such as 100,0,640,480") from None
    return [x, y, width, height]


SEGMENTER = Flag(
    "--segmenter", "segmentation", "segmenter", SegmenterName, "auto|background|person", "How people are found."
)
READING = (
    Flag("--as", "input", "kind", Kind, "footage|silhouettes|gei", "What the images are, where that is not plain."),
    Flag("--fps", "input", "fps", float, "RATE", "Frames a second of an image folder."),
    Flag("--start", "input", "start_seconds", float, "SECONDS", "Skip what comes before this time."),
    Flag("--end", "input", "end_seconds", float, "SECONDS", "Stop at this time."),
    Flag("--region", "input", "region_xywh", str, "X,Y,W,H", "Look only at these pixels of the frame.", parse_region),
    SEGMENTER,
)
JOBS = Flag("--jobs", "batch", "jobs", int, "N", "Worker processes; 0 is one a core.")
FALSE_MATCH_RATE = Flag(
    "--false-match-rate", "matching", "false_match_rate", float, "RATE", "The share of strangers who may get a name."
)
DECIDING = (
    FALSE_MATCH_RATE,
    Flag("--top", "matching", "top", int, "N", "Candidates to report."),
    Flag("--neighbors", "matching", "neighbors", int, "K", "Nearest enrolled walks that vote."),
    Flag("--closed-set", "matching", "closed_set", bool, "", "Every walker is enrolled: name the best candidate."),
)

ConfigFile = Annotated[Path | None, typer.Option("--config", metavar="FILE", help="A TOML file of settings.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON Lines.")]


def keyword(name: str, annotation: Any, default: Any = None) -> inspect.Parameter:
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, annotation=annotation, default=default)


def parameter_for(flag: Flag) -> inspect.Parameter:
    default = getattr(getattr(DEFAULTS, flag.section), flag.key)
    text = f"{flag.help}  [default: {default}]" if default else flag.help
    return keyword(flag.key, Annotated[flag.type | None, typer.Option(flag.name, metavar=flag.metavar, help=text)])


def overridden(settings: Settings, given: dict[Flag, Any]) -> Settings:
    """Apply a section's flags together, since one may be valid only beside another."""
    for section in dict.fromkeys(flag.section for flag in given):
        values = {flag.key: flag.parse(value) for flag, value in given.items() if flag.section == section}
        try:
            settings = changed(settings, section, **values)
        except SettingsError as error:
            message = str(error)
            for flag in given:
                message = re.sub(rf"\b(\w+\.)?{flag.key} = ", f"{flag.name} ", message)
            raise SettingsError(message) from None
    return settings


def shared_flags(*flags: Flag) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command `flags`, `--config` and `--json`, in place of its parameters `settings` and `output`.

    Flags override the settings file. The exit status is 1 if the command told `output` of a failed input.
    """

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        own = dict(inspect.signature(command, eval_str=True).parameters)

        @functools.wraps(command)
        def run(config: Path | None, as_json: bool, **values: Any) -> None:
            settings = load_settings(config) if config else DEFAULTS
            settings = overridden(settings, {f: value for f in flags if (value := values.pop(f.key)) is not None})
            output = Output(as_json)
            given = {"settings": settings, "output": output}
            command(**values, **{name: value for name, value in given.items() if name in own})
            if output.failed:
                raise typer.Exit(1)

        parameters = [
            keyword(p.name, p.annotation, p.default) for p in own.values() if p.name not in ("settings", "output")
        ]
        parameters += [*map(parameter_for, flags), keyword("config", ConfigFile), keyword("as_json", AsJson, False)]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate
