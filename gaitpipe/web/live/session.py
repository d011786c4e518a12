"""The state behind the page. One thread runs the chain, and any number of pages look on and give commands."""

import math
import threading
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from functools import lru_cache
from itertools import count
from pathlib import Path

from msgspec.structs import replace

from gaitpipe.config import Settings
from gaitpipe.errors import GaitpipeError, GalleryError
from gaitpipe.gallery.names import same_name
from gaitpipe.gallery.store import Gallery
from gaitpipe.lines import counted
from gaitpipe.matching.naming import keep_names_apart
from gaitpipe.progress import Notice, Notify
from gaitpipe.records import Frame, Match
from gaitpipe.stages.segmentation.person.weights import network_problem, require_network
from gaitpipe.web.live import commands
from gaitpipe.web.live.chain import GalleryWatch, named_frames
from gaitpipe.web.live.choices import Choices
from gaitpipe.web.live.enrolling import Enrolment
from gaitpipe.web.live.feed import Feed, Status
from gaitpipe.web.live.moments import Moment, Recorder
from gaitpipe.web.live.newest import Newest
from gaitpipe.web.live.walks import SeenWalk, walked_together

RECENT_WALKS = 12
MAX_REMEMBERED_NOTICES = 64


class Session:
    """`moment` is the latest frame's. All else changes under `lock`, raises `version` and calls the `listeners`."""

    def __init__(
        self,
        where: int | str | Path,
        gallery: Gallery,
        settings: Settings,
        resolution: tuple[int, int] | None = None,
        on_status: Callable[[Status], object] = lambda status: None,
        on_match: Callable[[Match], object] = lambda match: None,
        on_notice: Notify = lambda notice: None,
    ) -> None:
        require_network(settings)
        self.settings, self.resolution = settings, resolution
        self._on_status, self._on_match = on_status, on_match
        self._warn_once = lru_cache(MAX_REMEMBERED_NOTICES)(on_notice)  # a file repeats its warnings as it repeats
        self.lock = threading.RLock()
        self._one_command = threading.Lock()  # not `lock`: another process may keep a change of the gallery waiting
        self.version = 0
        self.listeners: set[Callable[[], object]] = set()
        self.uploads: Newest[bytes] = Newest()
        self.choices = Choices(where, settings, resolution, self.uploads)
        self.chosen = self.choices.first
        self.feed = Feed(self.choices.source(self.chosen), settings, self._status_changed, patient=True)
        self.moment: Moment | None = None
        self.recent: list[SeenWalk] = []
        self.enrolment: Enrolment | None = None
        self.network_problem: str | None = None  # once this source has needed the person network in vain
        self.current = GalleryWatch(gallery)
        self.people: dict[str, tuple[int, ...]] = {}
        self.owners: dict[int, str] = {}
        self._listed: object = None
        self._ids = count(1)
        self._position = 0, -math.inf  # the run, and the time of its latest frame
        self.refresh()

    def run(self) -> None:
        """Run the chain until `feed.stop`."""
        with closing(self.feed.runs()) as runs:
            for frames in runs:
                self.follow(frames, self.feed.source.name, self.choices.recording(self.feed.source))

    def follow(self, frames: Iterable[Frame], source: str, recording: str | None = None) -> None:
        """Pass one run of frames through the chain."""
        recorder, run = Recorder(self.settings.matching), self._position[0] + 1
        finished: deque[Match] = deque(maxlen=128)
        self._position = run, -math.inf
        for frame in named_frames(frames, source, self.current, self.settings):
            self._position = run, frame.seconds
            dropped = self.feed.dropped + self.uploads.dropped
            moment = recorder.see(frame, self.current.matcher, self.feed.live_frame, dropped)
            if not frame.closing:
                self.moment = moment
                self._wake_listeners()
            for warning in frame.warnings:
                self._warn_once(Notice(source, "warning", warning))
            if frame.needs_network:
                self.network_problem = network_problem(self.settings)
                self.publish()
            # A walk is listed as it ends. Its name is settled only when the others have left, which a bystander delays.
            for walk in frame.walks:
                answer = replace(self.current.match(walk, self.settings.matching), source=source)
                # An unfinished walk from the other segmenter may be this very walker, whose pass is being redone.
                answers = filter(None, (state.answer for state in moment.tracks.values()))
                in_view = [one for one in answers if one.walk.segmenter == walk.segmenter]
                company = [one for one in (*finished, *in_view) if walked_together(walk, one.walk)]
                finished.append(answer)
                answer = keep_names_apart([answer, *company])[0]
                self._list(SeenWalk(next(self._ids), run, recording, answer), accompanied=bool(company))
            for match in frame.matches:
                self._settle(match)
                self._on_match(match)

    def _list(self, seen: SeenWalk, accompanied: bool) -> None:
        with self.lock:
            self.refresh()
            self.recent = [seen, *self.recent][:RECENT_WALKS]
            if self.enrolment and not self.current.problem:
                open_set = self.current.match(seen.match.walk, replace(self.settings.matching, closed_set=False))
                self.enrolment.offer(seen._replace(match=replace(open_set, source=seen.match.source)), accompanied)
        self.publish()

    def _settle(self, match: Match) -> None:
        with self.lock:
            self.refresh()
            self._keep_recent(s._replace(match=match) if s.match.walk is match.walk else s for s in self.recent)
        self.publish()

    def _keep_recent(self, walks: Iterable[SeenWalk]) -> None:
        self.recent = [updated for seen in walks if (updated := seen.updated(self.people, self.owners))]

    def refresh(self) -> None:
        """Take up what has changed outside: the gallery's file, the cameras plugged in, and the person network."""
        with self.lock:
            listed = self.current.refresh(), self.current.problem
            if self.choices.refresh():
                self.publish()
            if self.network_problem and not network_problem(self.settings):
                self.network_problem = None
                self.feed.relearn()  # a run looks for the network only as it begins
                self.publish()
            if listed == self._listed:
                return
            with suppress(GaitpipeError):  # `current.problem` says so, now or at the next refresh
                if not self.current.problem:
                    self.people = self.current.gallery.people()
                    self.owners = {walk_id: name for name, walk_ids in self.people.items() for walk_id in walk_ids}
                    self._keep_recent(self.recent)
                    if self.enrolment and not self.enrolment.follow(self.people, self.owners):
                        self.enrolment = None
                self._listed = listed
            self.publish()

    def execute(self, command: commands.Command) -> str | None:
        """Carry out a command and say what was done, or raise a GaitpipeError."""
        with self._one_command:
            self.refresh()
            said = self._execute(command)
            self.refresh()
        self.publish()
        return said

    def _execute(self, command: commands.Command) -> str | None:
        gallery = self.current.gallery
        match command:
            case commands.Choose(key):
                self.choose(key)
            case commands.Relearn():
                self.feed.relearn()
            case commands.Rename(name, to):
                gallery.rename(name, to)
                return f"{name} is now {to}"
            case commands.Remove(name):
                notices: list[Notice] = []
                gallery.remove(name, on_notice=notices.append)
                return "; ".join([f"{name} is erased from the gallery", *(notice.reason for notice in notices)])
            case commands.Confirm(seen_id, name):
                return self._confirm(self._recent_walk(seen_id), name)
            case commands.Retract(seen_id):
                return self._retract(self._recent_walk(seen_id))
            case commands.Enroll(name):
                self._start_enrolment(name)
            case commands.Cancel():
                self.enrolment = None
            case _ if self.enrolment is None:
                raise GalleryError("nobody is being enrolled now; type a name and press Start")
            case commands.Discard(seen_id) | commands.Keep(seen_id) if enrolment := self.enrolment:
                enrolment.keep(seen_id, isinstance(command, commands.Keep))
            case commands.Save(seen_ids) if enrolment := self.enrolment:
                said = self._store(enrolment.chosen(seen_ids), enrolment.name)
                self.enrolment = None
                return said
        return None

    def _start_enrolment(self, name: str) -> None:
        if self.current.problem:
            raise GalleryError(self.current.problem)
        with self.lock:
            if self.enrolment:
                raise GalleryError(f"{self.enrolment.name} is being enrolled; save or cancel that first")
            self.enrolment = Enrolment(name, self.current.gallery, self._position)
            self.enrolment.follow(self.people, self.owners)

    def _recent_walk(self, seen_id: int) -> SeenWalk:
        if found := next((seen for seen in self.recent if seen.id == seen_id), None):
            return found
        raise GalleryError("that walk is no longer among the recent ones")

    def _confirm(self, seen: SeenWalk, name: str) -> str:
        name = next((enrolled for enrolled in self.people if same_name(enrolled, name)), name)
        if name not in self.people:
            raise GalleryError(f"nobody named {name} is enrolled; a new person starts under Enrol")
        for other in self.recent:
            if seen.is_beside(other) and other.enrolled_id in self.people[name]:
                raise GalleryError(f"someone else in view at the same time was saved as {name}; undo that first")
        return self._store([seen], name)

    def _retract(self, seen: SeenWalk) -> str:
        with self.lock:  # so that no refresh takes the walk for a removed person's
            self.current.gallery.assign(erase=[seen.enrolled_id] if seen.enrolled_id else [])
            self.recent = [one._replace(enrolled_id=None) if one.id == seen.id else one for one in self.recent]
        return "That walk is out of the gallery again"

    def _store(self, walks: Sequence[SeenWalk], name: str) -> str:
        stored = self.current.gallery.store([seen.entry(name) for seen in walks], strict=True)
        added = {seen.id: walk.id for seen, (walk, new) in zip(walks, stored, strict=True) if new}
        with self.lock:
            self.refresh()
            self.recent = [seen._replace(enrolled_id=added.get(seen.id, seen.enrolled_id)) for seen in self.recent]
        said = [f"Saved {counted(len(added), 'walk')} as {name}"] if added else []
        if known := len(walks) - len(added):
            said.append(f"The gallery had {f'{known} of these' if len(walks) > 1 else 'that walk'} already")
        return ". ".join(said)

    def choose(self, key: str) -> None:
        with self.lock:
            source = self.choices.source(key)
            if self.enrolment and key != self.chosen:
                self.enrolment.change_source((self._position[0] + 1, -math.inf))
            self.feed.choose(source)
            self.chosen, self.network_problem = key, None
        self.publish()

    def _status_changed(self, status: Status) -> None:
        if status.state != "playing":
            self.moment = None
        self.publish()
        self._on_status(status)

    def publish(self) -> None:
        with self.lock:
            self.version += 1
        self._wake_listeners()

    def _wake_listeners(self) -> None:
        for listener in list(self.listeners):
            listener()
