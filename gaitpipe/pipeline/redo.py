"""Run the person network on doubted passes, and put what it finds in place of what background subtraction found."""

from collections import deque
from collections.abc import Iterator

from msgspec.structs import replace

from gaitpipe.config import Settings
from gaitpipe.flaws import Reason
from gaitpipe.pipeline.chain import HELD_SECONDS, HeldOutlines, after_segmenter
from gaitpipe.pipeline.doubts import MIN_VIEW_SECONDS, Case, Pass, Verdict
from gaitpipe.records import Cycle, Ending, Frame, Silhouette, Walk
from gaitpipe.stages.segmentation.person.masks import shared_area
from gaitpipe.stages.segmentation.person.segmenter import PersonSegmenter

FINE_QUALITY = 0.8  # the network gives more for nearly everyone who walks alone
MIN_QUALITY = 0.4  # a walk that neither segmenter makes better than this is not of one whole person
MIN_SHARED = 0.4  # of a silhouette's mask, which lies on a person if it is that person or a part of them


class Redo:
    """A second chain, behind the person segmenter. It is fed only while a pass is doubted or someone is followed."""

    def __init__(self, settings: Settings, numbers: Iterator[int]) -> None:
        self._segmenter = PersonSegmenter(settings, numbers)
        self._fed: deque[Frame] = deque()
        self._chain = map(HeldOutlines(), after_segmenter(self._feed(), settings, numbers))
        self._latest: Frame | None = None
        self._origins: dict[int | None, Pass] = {}  # by the network's track, the pass that last showed that person
        self._cycles: list[Cycle] = []
        self._endings: list[Ending] = []
        self._growing: list[Walk] = []
        self._walks: list[Walk] = []

    @property
    def tracks(self) -> tuple[int, ...]:
        return self._latest.tracks if self._latest else ()

    @property
    def is_busy(self) -> bool:
        """Whether the network is following someone who may be walking."""
        return self._segmenter.is_busy

    def add(self, case: Case) -> None:
        """Take the next judged record. Its results wait for `merged_into`."""
        frame, before = case.frame, self._latest
        self._latest = None
        if frame.closing:
            self._latest = next(self._chain, None)
        elif case.is_doubted or (before and before.tracks):
            self._fed.append(self._segmented(case))
            self._latest = next(self._chain)
        if found := self._latest:
            self._note_followers(case, found, frame.seconds - before.seconds if before else 0)
            self._keep_found(found)
        self._keep_unreplaced(case)

    def merged_into(self, case: Case) -> Frame:
        """The case's record with the network's people, and the results since the last call for those in doubt."""
        frame, found = case.frame, self._latest
        if not (found or self._endings or self._cycles or case.is_doubted):
            return frame
        doubted = {track for track in case.passes if case.has(track, Verdict.DOUBTED)}
        hidden = {track for track in case.passes if self._hides(case, track)}
        lags = bool(found and frame.seconds - found.seconds > HELD_SECONDS)  # live, its outlines would be ghosts
        undrawn = () if lags else hidden
        frame = replace(
            frame,
            silhouettes=tuple(body for body in frame.silhouettes if body.track not in undrawn),
            tracks=(*(track for track in frame.tracks if track not in undrawn), *self.tracks),
            cycles=(*(cycle for cycle in frame.cycles if cycle.track not in doubted), *self._cycles),
            endings=(*(ending for ending in frame.endings if ending.track not in doubted), *self._endings),
            growing=(*(walk for walk in frame.growing if walk.track not in hidden), *self._growing),
            walks=(*(walk for walk in frame.walks if walk.track not in doubted), *self._walks),
        )
        self._cycles, self._endings, self._growing, self._walks = [], [], [], []
        if lags or not (found and found.tracks):
            return frame
        bodies = (*frame.silhouettes, *found.silhouettes)
        return replace(frame, segmenter="person", patches=found.patches, silhouettes=bodies, hint=None, cut=False)

    def _feed(self) -> Iterator[Frame]:
        while self._fed:
            yield self._fed.popleft()

    def _segmented(self, case: Case) -> Frame:
        bodies = case.frame.silhouettes
        motion = [body.xyxy for body in bodies if case.has(body.track, Verdict.DOUBTED)]
        trusted = [body for body in bodies if case.has(body.track, Verdict.TRUSTED)]
        bare = replace(case.frame, silhouettes=(), cycles=(), endings=(), growing=(), walks=())
        return self._segmenter(bare, motion, search=case.is_doubted, ignored=trusted)

    def _note_followers(self, case: Case, found: Frame, step: float) -> None:
        """Note which of the network's people each doubted pass shows, and whether they have walked.

        Under a moving camera the other passes are scenery, so anyone whom the network sees replaces them all.
        """
        for body in case.frame.silhouettes:
            if case.has(body.track, Verdict.DOUBTED) and (person := _person_in(body, found)):
                case.passes[body.track].follower = person.track
                case.passes[body.track].followed += step
                self._origins[person.track] = case.passes[body.track]
        walkers = {cycle.track for cycle in found.cycles}
        for known in case.passes.values():
            known.redone |= known.follower in walkers or ((known.unsteady or case.is_moving) and bool(found.tracks))

    def _keep_found(self, found: Frame) -> None:
        """The network takes a close pair for one person, so only a fine walk outweighs a pass that was seen as two."""
        pairs = {track for track, origin in self._origins.items() if origin.reason is Reason.MERGED}
        refused = {
            walk.track: Reason.MERGED if walk.track in pairs else Reason.BROKEN
            for walk in found.walks
            if (walk.quality or 0) < (FINE_QUALITY if walk.track in pairs else MIN_QUALITY)
        }
        self._cycles += found.cycles
        self._growing += found.growing
        self._walks += [walk for walk in found.walks if walk.track not in refused]
        for ending in found.endings:
            reason = refused.get(ending.track)
            self._endings.append(replace(ending, reason=reason, someone=True) if reason else ending)
        self._origins = {track: origin for track, origin in self._origins.items() if track in found.tracks}

    def _keep_unreplaced(self, case: Case) -> None:
        """The results of a doubted pass stand if the network made nothing of it."""
        for cycle in case.frame.cycles:
            if case.has(cycle.track, Verdict.DOUBTED):
                case.passes[cycle.track].withheld.append(cycle)
        for track, known in case.passes.items():
            if known.verdict is Verdict.DOUBTED and not self._replaces(known):
                endings = [ending for ending in case.frame.endings if ending.track == track]
                if endings or known.follower is None:
                    self._cycles += known.withheld
                    known.withheld.clear()
                self._endings += endings
                self._walks += [walk for walk in case.frame.walks if walk.track == track]

    def _replaces(self, known: Pass) -> bool:
        """Whether the network has seen enough of a doubted pass to have the last word on it."""
        enough = MIN_VIEW_SECONDS if known.follower in self.tracks else (known.last - known.start) / 2
        return known.redone or known.followed > min(enough, (known.last - known.start) / 2)

    def _hides(self, case: Case, track: int | None) -> bool:
        """Whether a pass is left out of the records: it is the network's now, or mere motion beside its people."""
        known = case.passes[track]
        if known.verdict in (Verdict.TRUSTED, None):
            return False
        return known.follower in self.tracks or self._replaces(known) or bool(self.tracks and not known.quality)


def _person_in(body: Silhouette, found: Frame) -> Silhouette | None:
    """The network's person who is much of this silhouette, or whom it is a part of."""
    for person in found.silhouettes:
        if shared_area(body, person) > MIN_SHARED * min(shared_area(one, one) for one in (body, person)):
            return person
    return None
