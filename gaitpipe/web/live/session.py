"""The state behind the page. One thread runs the chain, and any number of pages look on and give commands."""

import threading
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import closing
from itertools import count
from pathlib import Path

from msgspec.structs import replace

from gaitpipe.config import Settings
from gaitpipe.errors import GaitpipeError
from gaitpipe.gallery.store import Gallery
from gaitpipe.matching.naming import keep_names_apart, overlap
from gaitpipe.records import Frame, Match, Walk
from gaitpipe.web.live import commands
from gaitpipe.web.live.chain import GalleryWatch, named_frames
from gaitpipe.web.live.choices import Choices
from gaitpipe.web.live.enrolling import Enrolment, SeenWalk
from gaitpipe.web.live.feed import Feed, Status
from gaitpipe.web.live.moments import Moment, Recorder
from gaitpipe.web.live.newest import Newest

RECENT_WALKS = 12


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
    ) -> None:
        self.settings, self.resolution = settings, resolution
        self._on_status, self._on_match = on_status, on_match
        self.lock = threading.RLock()
        self.version = 0
        self.listeners: set[Callable[[], object]] = set()
        self.uploads: Newest[bytes] = Newest()
        self.choices = Choices(where, settings, resolution, self.uploads)
        self.chosen = self.choices.first
        self.feed = Feed(self.choices.source(self.chosen), settings, self._status_changed, patient=True)
        self.moment: Moment | None = None
        self.recent: deque[SeenWalk] = deque(maxlen=RECENT_WALKS)
        self.enrolment: Enrolment | None = None
        self.current = GalleryWatch(gallery)
        self.people: dict[str, tuple[int, ...]] = {}
        self._owners: dict[int, str] = {}
        self._listed: object = None
        self._ids = count(1)
        self.refresh()

    def run(self) -> None:
        """Run the chain until `feed.stop`."""
        with closing(self.feed.runs()) as runs:
            for number, run in enumerate(runs):
                source = self.feed.source
                # A file's times are its own, so a walk that it repeats is known for the same one.
                self.follow(run, source.name, source if source.kind == "file" else number)

    def follow(self, run: Iterable[Frame], source: str, timeline: object) -> None:
        """Pass one run through the chain. Runs that share a `timeline` are on one clock."""
        recorder = Recorder(self.settings.matching)
        finished: deque[Match] = deque(maxlen=128)
        for frame in named_frames(run, source, self.current, self.settings):
            dropped = self.feed.dropped + self.uploads.dropped
            moment = recorder.see(frame, self.current.matcher, self.feed.shot, dropped)
            if not frame.closing:
                self.moment = moment
                self._notify()
            # A walk is listed as it ends. Its name is settled only when the others have left, which a bystander delays.
            for walk in frame.walks:
                answer = replace(self.current.match(walk, self.settings.matching), source=source)
                in_view = [state.answer for state in moment.tracks.values() if state.answer]
                company = [one for one in (*finished, *in_view) if _together(walk, one.walk)]
                finished.append(answer)
                self._list(SeenWalk(next(self._ids), timeline, keep_names_apart([answer, *company])[0]), company)
            for match in frame.matches:
                self._settle(match)
                self._on_match(match)

    def _list(self, sighting: SeenWalk, company: list[Match]) -> None:
        with self.lock:
            self.recent.appendleft(sighting)
            if self.enrolment:
                self.enrolment.offer(sighting, accompanied=bool(company))
        self.refresh()
        self.publish()

    def _settle(self, match: Match) -> None:
        with self.lock:
            for place, sighting in enumerate(list(self.recent)):
                if sighting.match.walk is match.walk:
                    self.recent[place] = self._renamed(sighting._replace(match=match))
        self.publish()

    def refresh(self) -> None:
        """Take up what has changed outside: the gallery's file, and the cameras that are plugged in."""
        with self.lock:
            listed = self.current.refresh(), self.current.problem
            if self.choices.refresh():
                self.publish()
            if listed != self._listed:
                try:
                    self.people = self.current.gallery.people()
                except GaitpipeError:  # `current.problem` says so, now or at the next refresh
                    self.people = {}
                self._listed = listed
                self._owners = {walk_id: name for name, walk_ids in self.people.items() for walk_id in walk_ids}
                self.recent = deque(map(self._renamed, self.recent), RECENT_WALKS)
                if self.enrolment:
                    self.enrolment.walks = [*map(self._renamed, self.enrolment.walks)]
                self.publish()

    def _renamed(self, sighting: SeenWalk) -> SeenWalk:
        """An earlier answer takes up new names, and keeps nothing of a person who was removed."""
        old = sighting.match
        kept = [candidate for candidate in old.candidates if candidate.walk_id in self._owners]
        names = {candidate.person: self._owners[candidate.walk_id] for candidate in kept}
        person = names.get(old.person) if old.person else None
        reason = "the match has since left the gallery" if old.person and not person else old.reason
        candidates = tuple(replace(candidate, person=names[candidate.person]) for candidate in kept)
        return sighting._replace(match=replace(old, person=person, candidates=candidates, reason=reason))

    def execute(self, command: commands.Command) -> str | None:
        """Carry out a command and say what was done, or raise a GaitpipeError."""
        gallery, said = self.current.gallery, None
        match command:
            case commands.Choose(key):
                self.choose(key)
            case commands.Relearn():
                self.feed.relearn()
            case commands.Rename(name, to):
                gallery.rename(name, to)
                said = f"{name} is now {to}"
            case commands.Remove(name):
                gallery.remove(name)
                said = f"{name} is erased from the gallery"
            case commands.Save(walks) if enrolment := self.enrolment:
                saved = enrolment.save(gallery, walks)  # outside the lock: another process may keep this waiting
                self.enrolment = None
                said = f"{enrolment.name} is enrolled with {saved} {'walk' if saved == 1 else 'walks'}"
            case commands.Enroll(name):
                self.enrolment = Enrolment(name, gallery.model)
            case commands.Cancel():
                self.enrolment = None
            case commands.Discard(walk) if enrolment := self.enrolment:
                with self.lock:
                    enrolment.discard(walk)
        self.refresh()
        self.publish()
        return said

    def choose(self, key: str) -> None:
        with self.lock:
            self.feed.choose(self.choices.source(key))
            self.chosen = key
        self.publish()

    def _status_changed(self, status: Status) -> None:
        if status.state != "playing":
            self.moment = None
        self.publish()
        self._on_status(status)

    def publish(self) -> None:
        with self.lock:
            self.version += 1
        self._notify()

    def _notify(self) -> None:
        for listener in list(self.listeners):
            listener()


def _together(walk: Walk, other: Walk) -> bool:
    return walk.track != other.track and overlap(walk, other)
