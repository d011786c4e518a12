"""Where the annotated videos of `identify` go, and making several at once."""

import math
import os
import shutil
import tempfile
from contextlib import closing
from functools import partial
from pathlib import Path

from gaitpipe.api.reading import Found, seconds_to_read
from gaitpipe.config import Settings
from gaitpipe.errors import InputError, OutputError
from gaitpipe.files import PARTIAL_PREFIX, written_whole
from gaitpipe.progress import Notice, Notify, Progress
from gaitpipe.records import Match
from gaitpipe.rendering.annotate import annotate
from gaitpipe.runner.child import Beat, Lost, Task
from gaitpipe.runner.reading import run_locally
from gaitpipe.sources.inputs import Input

ANNOTATED_SUFFIX = ".annotated.mp4"


class Annotator:
    """Gathers the matches of each recording, and then writes its video in `folder`, mirroring the inputs' tree."""

    def __init__(self, items: Found, folder: Path, settings: Settings) -> None:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError as error:
            raise OutputError(f"cannot write in the folder {folder}: {error.strerror}") from error
        self.folder, self.settings = folder, settings
        recordings = [item for item in self.without_own_videos(items) if isinstance(item, Input) and item.kind != "gei"]
        self.matches: dict[str, tuple[Input, list[Match]]] = {item.source: (item, []) for item in recordings}
        self.root = os.path.commonpath([_absolute(item.path).parent for item in recordings] or [folder])

    def without_own_videos(self, items: Found) -> Found:
        """The folder may lie among the inputs, with the videos of an earlier run in it."""

        def is_own(path: Path) -> bool:
            return path.name.endswith(ANNOTATED_SUFFIX) and path.resolve().is_relative_to(self.folder.resolve())

        return [item for item in items if not (isinstance(item, Input) and is_own(item.path))] or items

    def add(self, source: str, match: Match) -> None:
        if source in self.matches:
            self.matches[source][1].append(match)

    def leave_out(self, source: str) -> None:
        self.matches.pop(source, None)

    def write(self, notify: Notify, progress: Progress) -> None:
        """Workers write into a passing folder, so that one which is stopped leaves no piece of a video behind."""
        items = {number: item for number, (item, _) in enumerate(self.matches.values())}
        with tempfile.TemporaryDirectory(prefix=PARTIAL_PREFIX, dir=self.folder) as scratch:
            tasks: dict[int, Task] = {
                number: partial(_annotate_one, item, matches, Path(scratch, f"{number}.mp4"), self.settings)
                for number, (item, matches) in enumerate(self.matches.values())
            }
            with (
                progress(len(tasks), "videos") as advance,
                closing(run_locally(tasks, items, self.settings, advance)) as ended,
            ):
                for number, result in ended:
                    if isinstance(result, Lost):
                        notify(Notice(items[number].source, "error", f"no annotated video: {result.reason}"))
                        continue
                    below = _absolute(items[number].path).relative_to(self.root)
                    with written_whole(self.folder / f"{below}{ANNOTATED_SUFFIX}") as place:
                        shutil.move(result, place)


def _absolute(path: Path) -> Path:
    return Path(os.path.normpath(path.absolute()))  # a link keeps its own name


def _annotate_one(item: Input, matches: list[Match], target: Path, settings: Settings, beat: Beat) -> Path | Lost:
    try:
        length, start = seconds_to_read(item, settings) or math.inf, settings.input.start_seconds
        return annotate(item, matches, target, settings, lambda frame: beat(lambda: (frame.seconds - start) / length))
    except InputError as error:
        return Lost(str(error))
