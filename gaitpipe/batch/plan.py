"""What a run of `gei` has to do: its inputs, the place of each in the output folder, and whether it has changed."""

import os
import stat
import zlib
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

from msgspec import Struct
from msgspec.structs import asdict, replace

from gaitpipe.batch.export import Options
from gaitpipe.batch.layout import Claims, Layout, Place, absolute, choose_root, key_of, place_of
from gaitpipe.batch.ledger import STATE_FOLDER, Ledger
from gaitpipe.config import Settings
from gaitpipe.datasets.inputs import find_inputs
from gaitpipe.errors import InputError, OutputError
from gaitpipe.sources.inputs import Input, Unreadable
from gaitpipe.sources.sequences import is_image

RECIPE_VERSION = 1  # raised when a release changes the GEIs that the same input and settings give
_UNRELATED_SECTIONS = ("matching", "batch", "live", "evaluation")


class Job(Struct, frozen=True):
    """One input of a run. `key` is its path below the root. One that is Unreadable has no place."""

    key: str
    item: Input | Unreadable
    place: Place | None = None
    recipe: str = ""


def gather(paths: Sequence[str], output: Path, settings: Settings) -> dict[str, Input | Unreadable]:
    """The inputs by absolute path, each once, without what an output folder inside a given folder holds."""
    real = cache(os.path.realpath)
    home, used = os.path.join(real(output), ""), (output / STATE_FOLDER).is_dir()  # noqa: PTH118
    found: dict[str, Input | Unreadable] = {}
    for given in paths:
        is_folder = Path(given).is_dir()
        if is_folder and real(given) + os.sep == home:
            raise OutputError(f"the output folder is the input {given}; choose another, such as {output / 'geis'}")
        outside = is_folder and not real(given).startswith(home)
        for item in find_inputs([given], settings):
            path = absolute(item.source)
            parent, _, name = path.rpartition(os.sep)
            if not (outside and f"{real(parent or os.sep)}{os.sep}{name}{os.sep}".startswith(home)):
                found.setdefault(path, item)
            elif isinstance(item, Input) and item.kind != "gei" and not used:
                raise OutputError(f"the output folder holds the input {item.source}; choose a folder of its own")
        if is_folder and not found:
            found[absolute(given)] = Unreadable(given, "the folder holds no input but the output folder")
    return found


def settle_root(paths: Sequence[str], found: Iterable[str], output: Path, earlier: str | None) -> str:
    """The root of earlier runs holds for as long as it exists. If it is gone, the tree has moved."""
    given = [absolute(path) for path in paths if os.path.lexists(path)]
    root = earlier if earlier and (not given or Path(earlier).is_dir()) else choose_root(given, found)
    below = [Path(path) for path in given if Path(path).is_relative_to(root)]
    if os.path.realpath(output) == os.path.realpath(root) and any(path.is_dir() for path in below):
        raise OutputError(f"the GEIs would be mixed with the inputs; choose another folder, such as {output / 'geis'}")
    return root


def plan(
    found: dict[str, Input | Unreadable],
    root: str,
    ledger: Ledger,
    layout: Layout | None,
    options: Options,
    settings: Settings,
) -> Iterator[Job]:
    method = method_digest(settings, options)
    claims = Claims((key, entry.place) for key, entry in ledger.entries.items() if entry.place)
    for path, item in found.items():
        key = key_of(path, root)
        if isinstance(item, Unreadable):
            yield Job(key, item)
            continue
        try:
            recipe = recipe_of(item, method)
            place = claims.claim(key, place_of(key, item.path.is_file(), layout))
        except InputError as error:
            yield Job(key, Unreadable(item.source, str(error)))
        else:
            yield Job(key, item, place, recipe)


def method_digest(settings: Settings, options: Options | None = None) -> str:
    """A short text that changes with whatever, beside the input itself, decides its GEIs."""
    settings = replace(settings, input=replace(settings.input, kind=None))  # each input's own kind stands for it
    sections = [section for name, section in asdict(settings).items() if name not in _UNRELATED_SECTIONS]
    return f"{zlib.crc32(repr((RECIPE_VERSION, sections, options)).encode()):x}"


def recipe_of(item: Input, method: str) -> str:
    """A text that changes with the method's digest, and with the size or time of the input or any of its frames."""
    try:
        status = item.path.stat()
        if not stat.S_ISDIR(status.st_mode):
            return f"{method} {item.kind} {status.st_size} {status.st_mtime_ns}"
        with os.scandir(item.path) as entries:
            frames = sorted(
                (e.name, e.stat().st_size, e.stat().st_mtime_ns) for e in entries if is_image(e.name) and e.is_file()
            )
    except OSError as error:
        raise InputError(f"it cannot be read: {error.strerror}") from error
    return f"{method} {item.kind} {len(frames)} {zlib.crc32(ascii(frames).encode()):x}"
