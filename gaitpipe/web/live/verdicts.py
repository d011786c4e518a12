"""Names for walkers who are still walking: early, steady, and no looser than one look at the finished walk."""

import math
from collections import deque
from typing import NamedTuple

from msgspec.structs import replace

from gaitpipe.config import MatchingSettings
from gaitpipe.matching.naming import MAX_TRACK_WALKS, Claim, Matches, in_view, keep_names_apart, match_track
from gaitpipe.records import Frame, Match, Walk

EARLY_SHARE = 0.2  # of the false-match rate, for giving a name before the walk has ended


class _Verdict(NamedTuple):
    """The answer for a track's newest walk, pooled with its `earlier` ones. `doubted` is after one near miss."""

    match: Match
    earlier: tuple[Walk, ...]
    finished: bool = False
    doubted: bool = False

    @property
    def finished_walks(self) -> tuple[Walk, ...]:
        return (*self.earlier, self.match.walk)[-MAX_TRACK_WALKS:] if self.finished else self.earlier


class Verdicts:
    """The answer to show for each open track.

    Each cycle is another chance for a stranger to pass the threshold, so an unfinished walk must pass a stricter one
    to gain a name. The usual threshold is enough to keep it, and so is one near miss, which stops a name blinking.
    """

    def __init__(self, settings: MatchingSettings) -> None:
        self._usual = settings
        self._strict = replace(settings, false_match_rate=settings.false_match_rate * EARLY_SHARE)
        self._verdicts: dict[int | None, _Verdict] = {}
        self._matcher: Matches | None = None
        self._departed: deque[Claim] = deque(maxlen=64)
        self.shown: dict[int | None, Match] = {}

    def update(self, frame: Frame, matcher: Matches) -> None:
        before = self._verdicts
        verdicts: dict[int | None, _Verdict] = {track: before[track] for track in frame.tracks if track in before}
        # A track that goes without a finished walk leaves no claim: the person network may redo it under a new number.
        walked = {walk.track for walk in frame.walks} | {track for track, old in before.items() if old.finished_walks}
        departed = (before.keys() - verdicts.keys()) & walked
        self._departed.extend(filter(None, (Claim.of(self.shown[track]) for track in departed)))
        if matcher is not self._matcher:  # the gallery has changed, and a held name may be gone from it
            self._departed.clear()
            verdicts = {
                track: self._judge(old.match.walk, old.earlier, matcher, old.finished)
                for track, old in verdicts.items()
            }
        elif not frame.growing and not frame.walks and len(verdicts) == len(before):
            return
        for walks, finished in ((frame.walks, True), (frame.growing, False)):
            for walk in walks:
                if walk.track in frame.tracks:
                    last = verdicts.get(walk.track)
                    verdicts[walk.track] = self._judge(
                        walk, last.finished_walks if last else (), matcher, finished, last
                    )
        matches = [verdict.match for verdict in verdicts.values()]
        still_here = [replace(one, walk=replace(one.walk, seen=(in_view(one.walk)[0], math.inf))) for one in matches]
        apart = zip(keep_names_apart(still_here, self._departed), matches, strict=True)
        self._verdicts, self._matcher = verdicts, matcher
        self.shown = {match.walk.track: replace(answer, walk=match.walk) for answer, match in apart}

    def _judge(
        self, walk: Walk, earlier: tuple[Walk, ...], matcher: Matches, finished: bool, last: _Verdict | None = None
    ) -> _Verdict:
        held = last and last.match.person
        if finished or held:
            usual = match_track([*earlier, walk], matcher, self._usual)[-1]
            if finished or usual.person == held:
                return _Verdict(usual, earlier, finished)
            if last and not last.doubted and usual.candidates and usual.candidates[0].person == held:
                return _Verdict(replace(usual, person=held, reason=None), earlier, doubted=True)
        return _Verdict(match_track([*earlier, walk], matcher, self._strict)[-1], earlier)
