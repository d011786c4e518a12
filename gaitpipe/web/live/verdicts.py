"""Names for walkers who are still walking: early, steady, and no looser than one look at the finished walk."""

from collections import deque
from typing import NamedTuple

from msgspec.structs import replace

from gaitpipe.config import MatchingSettings
from gaitpipe.matching.matcher import Matcher
from gaitpipe.matching.naming import keep_names_apart, overlap
from gaitpipe.records import Frame, Match, Walk

EARLY_SHARE = 0.2  # of the false-match rate, for giving a name before the walk has ended


class _Verdict(NamedTuple):
    match: Match
    doubted: bool = False


class Verdicts:
    """The answer to show for each open track.

    Each cycle is another chance for a stranger to pass the threshold, so an unfinished walk must pass a stricter one
    to gain a name. The usual threshold is enough to keep it, and so is one near miss, which stops a name blinking.
    """

    def __init__(self, settings: MatchingSettings) -> None:
        self._usual = settings
        self._strict = replace(settings, false_match_rate=settings.false_match_rate * EARLY_SHARE)
        self._verdicts: dict[int | None, _Verdict] = {}
        self._matcher: Matcher | None = None
        self._departed: deque[Match] = deque(maxlen=64)
        self.shown: dict[int | None, Match] = {}

    def update(self, frame: Frame, matcher: Matcher) -> None:
        before = self._verdicts
        verdicts: dict[int | None, _Verdict] = {track: before[track] for track in frame.tracks if track in before}
        self._departed.extend(match for track, match in self.shown.items() if track not in verdicts and match.person)
        if matcher is not self._matcher:  # the gallery has changed, and a held name may be gone from it
            self._departed.clear()
            verdicts = {track: self._look(old.match.walk, matcher, None) for track, old in verdicts.items()}
        elif not frame.growing and not frame.walks and len(verdicts) == len(before):
            return
        for walk in frame.walks:
            if walk.track in frame.tracks:
                verdicts[walk.track] = _Verdict(matcher.match(walk, self._usual))
        for walk in frame.growing:
            verdicts[walk.track] = self._look(walk, matcher, verdicts.get(walk.track))
        matches = keep_names_apart(
            [*(verdict.match for verdict in verdicts.values()), *self._departed],
            together=lambda a, b: {a.track, b.track} <= verdicts.keys() or overlap(a, b),
        )
        self._verdicts, self._matcher = verdicts, matcher
        self.shown = dict(zip(verdicts, matches, strict=False))

    def _look(self, walk: Walk, matcher: Matcher, last: _Verdict | None) -> _Verdict:
        if last and (held := last.match.person) is not None:
            usual = matcher.match(walk, self._usual)
            if usual.person == held:
                return _Verdict(usual)
            if not last.doubted and usual.candidates and usual.candidates[0].person == held:
                return _Verdict(replace(usual, person=held, reason=None), doubted=True)
        return _Verdict(matcher.match(walk, self._strict))
