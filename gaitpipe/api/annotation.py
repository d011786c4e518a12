"""Where the annotated videos of `identify` go, and making several at once."""

import hashlib
import math
import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from gaitpipe.api.reading import Found
from gaitpipe.config import Settings
from gaitpipe.datasets.inputs import identities
from gaitpipe.errors import InputError, OutputError
from gaitpipe.files import OutputFile, scratch_folder, set_mode, unwritable
from gaitpipe.progress import Notice, Notify, Progress
from gaitpipe.records import Match
from gaitpipe.rendering.annotate import Answer, annotate
from gaitpipe.rendering.overlay import OverlayRecorder, read_overlays
from gaitpipe.runner.chain import seconds_to_read
from gaitpipe.runner.child import Beat, Lost, Task
from gaitpipe.runner.workers import run_tasks
from gaitpipe.sources.inputs import Input

ANNOTATED_SUFFIX = ".annotated.mp4"
OWN_VIDEO = re.compile(r"\.annotated(~\d+)?\.mp4\Z")


class Annotator:
    """Gathers each recording's outlines and matches, and then writes its video in `folder`, mirroring the inputs' tree.

    The inputs are read, and `write` is called, within `recording`.
    """

    def __init__(self, items: Found, folder: Path, settings: Settings) -> None:
        try:
            problem = unwritable(folder / "video")
        except OSError as error:
            problem = error.strerror
        if problem:
            raise OutputError(f"cannot write in the folder {folder}: {problem}")
        self.folder, self.settings, self._scratch = folder, settings, folder
        inputs = [item for item in self.without_own_videos(items) if isinstance(item, Input)]
        self._recordings = {item.source: item for item in inputs if type(item) is Input and item.kind != "gei"}
        self._others = [item for item in inputs if item.source not in self._recordings]
        self._answers: dict[str, list[Answer]] = {source: [] for source in self._recordings}
        self._root = os.path.commonpath([_absolute(item.path).parent for item in self._recordings.values()] or [folder])

    def without_own_videos(self, items: Found) -> Found:
        """The folder may lie among the inputs, with the videos of an earlier run in it."""

        def is_own(path: Path) -> bool:
            return bool(OWN_VIDEO.search(path.name)) and path.resolve().is_relative_to(self.folder.resolve())

        return [item for item in items if not (isinstance(item, Input) and is_own(item.path))] or items

    @contextmanager
    def recording(self) -> Iterator[Callable[[Input], OverlayRecorder]]:
        """Yield the runner's observer. Workers write in a passing folder, so that one that stops leaves no pieces."""
        with scratch_folder(self.folder) as self._scratch:
            set_mode(self._scratch, 0o700)  # even in a shared folder, as what is written here is unpickled
            yield partial(_recorder, self._scratch)

    def add(self, source: str, match: Match) -> None:
        if source in self._answers:
            self._answers[source].append(Answer.of(match))

    def leave_out(self, source: str) -> None:
        self._answers.pop(source, None)

    def write(self, notify: Notify, progress: Progress) -> None:
        if self._others:
            more = f" and {len(self._others) - 1:,} more" if self._others[1:] else ""
            notify(Notice(self._others[0].source + more, "warning", "no annotated video, as that needs the video file"))
        items = [self._recordings[source] for source in self._answers]
        tasks: dict[int, Task] = {
            number: partial(_annotate_one, item, self._answers[item.source], self._scratch, self.settings)
            for number, item in enumerate(items)
        }
        with progress(len(tasks), "videos") as advance, closing(run_tasks(tasks, self.settings, advance)) as ended:
            for number, result in ended:
                if isinstance(result, Lost):
                    notify(Notice(items[number].source, "error", f"no annotated video: {result.reason}"))
                elif result is not None:
                    self._put_in_place(items[number], result, notify)

    def _put_in_place(self, item: Input, video: Path, notify: Notify) -> None:
        wanted = self.folder / f"{_absolute(item.path).relative_to(self._root)}{ANNOTATED_SUFFIX}"
        output = OutputFile.numbered(wanted, "annotated video", identities([item]))
        with output.written() as place:
            shutil.move(video, place)
        if output.path != wanted:
            notify(Notice(item.source, "warning", f"{wanted} is another file, so its video is {output.path}"))


def _absolute(path: Path) -> Path:
    return Path(os.path.normpath(path.absolute()))  # a link keeps its own name


def _folder_of(item: Input, scratch: Path) -> Path:
    (folder := scratch / hashlib.sha256(os.fsencode(item.source)).hexdigest()).mkdir(exist_ok=True)
    return folder


def _recorder(scratch: Path, item: Input) -> OverlayRecorder:
    """Its file's name is its own, as an input may be given twice."""
    return OverlayRecorder(_folder_of(item, scratch) / os.urandom(6).hex())


def _annotate_one(item: Input, answers: list[Answer], scratch: Path, settings: Settings, beat: Beat) -> Path | Lost:
    folder, start = _folder_of(item, scratch), settings.input.start_seconds
    length = seconds_to_read(item, settings) or math.inf
    try:
        with closing(read_overlays(max(folder.iterdir(), key=os.path.getsize, default=folder / "none"))) as overlays:
            return annotate(
                item,
                overlays,
                answers,
                folder / "video.mp4",
                settings,
                lambda frame: beat(lambda: (frame.seconds - start) / length),
            )
    except InputError as error:
        return Lost(str(error))
