"""What commands print: results on standard output, as text or JSON Lines, and all else on standard error."""

from __future__ import annotations

import json
import os
import sys
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING, Any, TextIO

from gaitpipe.errors import OutputError
from gaitpipe.lines import WalkFacts, match_line, notice_line, percent, walk_line
from gaitpipe.lines import counted as counted
from gaitpipe.progress import Notice, no_advance

if TYPE_CHECKING:
    from gaitpipe.records import Match

CLOSED_PIPE_STATUS = 141
BIDI_CONTROLS = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}


def printable(text: str) -> str:
    """Spell out the characters of a name or path that would break the line or command the terminal."""

    def acts(character: str) -> bool:
        category = unicodedata.category(character)
        return category in ("Cc", "Cs", "Zl", "Zp") or unicodedata.bidirectional(character) in BIDI_CONTROLS

    return text if text.isprintable() else "".join(ascii(c)[1:-1] if acts(c) else c for c in text)


def write_line(text: str, stream: TextIO) -> None:
    """Write one line at once, above the progress bar if there is one."""
    bars = sys.modules.get("tqdm")
    encoding = stream.encoding or "utf-8"
    try:
        with bars.tqdm.external_write_mode(file=stream) if bars else nullcontext():
            print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())  # or Python's last flush would fail aloud
        if isinstance(error, BrokenPipeError):
            sys.exit(CLOSED_PIPE_STATUS)
        raise OutputError(f"cannot write to {stream.name}: {error.strerror}") from error


def say(message: str) -> None:
    """Print one line on standard error."""
    write_line(printable(message), sys.stderr)


@contextmanager
def progress(total: float | None, unit: str, label: str = "") -> Iterator[Callable[..., Any]]:
    """Yield `advance(amount=1)`, which moves a bar on standard error if that is a terminal."""
    if not sys.stderr.isatty():
        yield no_advance
        return
    from tqdm import tqdm

    tqdm.monitor_interval = 0  # its thread would keep workers from being forked
    shape = "{desc}{percentage:3.0f}%|{bar}| {n:.0f}/{total:.0f} {unit} [{elapsed}<{remaining}]" if total else None
    title = printable(label) and f"{printable(label)}: "
    with tqdm(desc=title, total=total, leave=False, unit=unit, miniters=0, bar_format=shape, dynamic_ncols=True) as bar:
        yield lambda amount=1: bar.update(min(amount, total - bar.n) if total else amount)


def place(source: str | None, walk: WalkFacts | Notice) -> str:
    """Where a walk was seen: "door.mp4  2.0-5.6 s  track 1"."""
    when = "" if walk.start is None else f"{walk.start:.1f}-{walk.end:.1f} s  track {walk.track}"
    return "  ".join(filter(None, (source, when)))


def verdict(match: Match) -> str:
    """The answer with its figures: "ada  (97%, distance 0.22, threshold 0.41; next bo 0.67)"."""
    figures = f"threshold {match.threshold:.2f}"
    if match.person is not None:
        figures = f"distance {match.distance:.2f}, {figures}"
    if named := next((one for one in match.candidates if one.person == match.person), None):
        figures = f"{percent(named.probability)}, {figures}"
    if others := ", ".join(f"{c.person} {c.distance:.2f}" for c in match.candidates if c.person != match.person):
        figures += f"; {'likeliest' if match.person is None else 'next'} {others}"
    return "  ".join(filter(None, (match.label, f"({figures})", match.reason)))


class Output:
    """Prints a command's results, and remembers whether any input failed."""

    def __init__(self, as_json: bool = False) -> None:
        self.as_json = as_json
        self.failed = False

    def line(self, record: Mapping[str, Any], *text: str) -> None:
        """Print one result: `record` with `--json`, and otherwise each of `text` as a line."""
        for line in [json.dumps(record)] if self.as_json else map(printable, text):
            write_line(line, sys.stdout)

    def text(self, *text: str) -> None:
        """Print headings and summaries, which `--json` leaves out."""
        if not self.as_json:
            self.line({}, *text)

    def walk(self, source: str | None, walk: WalkFacts, note: str = "", indent: int = 0, **more: Any) -> None:
        """Print a walk, with `note` after its text and `more` in its JSON line."""
        gait = "GEI"
        if walk.cycles is not None and walk.stride_seconds is not None:
            gait = f"{counted(walk.cycles, 'cycle')} of {walk.stride_seconds:.2f} s"
        self.line(
            walk_line(source, walk) | more, " " * indent + "  ".join(filter(None, (place(source, walk), gait, note)))
        )

    def match(self, match: Match) -> None:
        self.line(match_line(match), f"{place(match.source, match.walk)}  {verdict(match)}".lstrip())

    def nothing(self, source: str, reason: str, failed: bool = False) -> None:
        """Print why an input gave no walk: status "error" if it `failed`, and otherwise "no_walk"."""
        self.notice(Notice(source, "error" if failed else "no_walk", reason))

    def warning(self, source: str, message: str) -> None:
        say(f"warning: {source}: {message}")

    def notice(self, notice: Notice) -> None:
        if notice.status == "warning":
            self.warning(notice.source, notice.reason)
            return
        failed = notice.status == "error"
        self.failed |= failed
        text = f"{place(notice.source, notice)}  {'error' if failed else 'no walk'}: {notice.reason}"
        self.line(notice_line(notice), text)
