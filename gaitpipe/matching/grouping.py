"""Group unlabelled walks into people."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from gaitpipe.config import MatchingSettings
from gaitpipe.errors import InputError
from gaitpipe.matching.evidence import MAX_COHORT
from gaitpipe.matching.matcher import Matcher
from gaitpipe.matching.naming import Claim, in_view, overlapping_pairs, without_name
from gaitpipe.matching.templates import Rows, Templates, spread_evenly
from gaitpipe.models.calibration import SimilarityCalibration, min_log_odds
from gaitpipe.models.model import Model
from gaitpipe.records import Match, Walk

MAX_WALKS = 20_000  # each is compared with every other
MERGE_CAUTION = 1.0  # in log odds, beyond what a name takes: one wrong merge spoils two whole groups
PLAIN_SURPLUS = 2.0  # in log odds, from which a merge is no close call
LINKS_PER_GROUP = 3
MIN_LINK_PROBABILITY = 0.05
BLOCK_ROWS = 128

Members = Sequence[int]


def check_groupable(walks: int) -> None:
    if walks > MAX_WALKS:
        raise InputError(
            f"there are over {MAX_WALKS:,} walks, too many to group at once; give a part of them at a time"
        )


class Grouper:
    """Walks that are embedded once, and then referred to by their places. `recordings` has the input of each."""

    def __init__(
        self, walks: Sequence[Walk], recordings: Sequence[Hashable], model: Model, settings: MatchingSettings
    ) -> None:
        check_groupable(len(walks))
        self._walks, self._settings, self._templates = walks, settings, Templates.of(model, walks)
        tracks: defaultdict[Hashable, list[int]] = defaultdict(list)
        by_recording: defaultdict[Hashable, list[int]] = defaultdict(list)
        for row, (walk, recording) in enumerate(zip(walks, recordings, strict=True)):
            tracks[row if walk.track is None else (recording, walk.track)].append(row)
            by_recording[recording].append(row)
        self._tracks = list(tracks.values())
        clashes = [
            (rows[a], rows[b])
            for rows in by_recording.values()
            for a, b in overlapping_pairs([in_view(walks[row]) for row in rows])
            if walks[rows[a]].track != walks[rows[b]].track
        ]
        self._clashes = np.array(clashes + [pair[::-1] for pair in clashes], np.intp).reshape(-1, 2)

    def groups(self) -> list[int]:
        """Each walk's group, numbered from 1 in order of first appearance.

        Tracks are the first groups. In each round, every group joins its likest other one if the evidence would be
        enough for a name, until none does. A group is its mean embedding, which gets surer as it grows.
        """
        groups = self._tracks
        while len(merged := self._merged(groups)) < len(groups):
            groups = merged
        return (self._labels(sorted(groups, key=min)) + 1).tolist()

    def links(self, groups: Sequence[Members]) -> list[tuple[int, int, float]]:
        """Pairs of `groups` that may be one person, by their places, with the probability of that, likeliest first."""
        links = ((a, b, 0.5 + math.tanh(odds / 2) / 2) for a, b, odds in self._likest(groups, LINKS_PER_GROUP))
        return [link for link in links if link[2] >= MIN_LINK_PROBABILITY]

    def clash(self, first: Members, second: Members) -> bool:
        """Whether some walker of the first was in view together with one of the second."""
        return bool((np.isin(self._clashes[:, 0], first) & np.isin(self._clashes[:, 1], second)).any())

    def match(self, members: Members, matcher: Matcher) -> Match:
        """The one answer for these walks, from a matcher that has the same model."""
        return matcher.match_pooled(self._walks[members[0]], self._templates.take(list(members)), self._settings)

    def names(self, groups: Sequence[Members], matcher: Matcher) -> list[Match]:
        """The answer for each group. Of two in view together that claim one person, the likelier keeps them."""
        answers = [self.match(members, matcher) for members in groups]
        claims = list(map(Claim.of, answers))
        for a, b in self._clashing(groups).tolist():
            if (own := claims[a]) and (other := claims[b]) and own.person == other.person and own.rank > other.rank:
                answers[a] = without_name(answers[a], own.person)
        return answers

    def fit(self, members: Members) -> list[float]:
        """For each walk, its mean LLR with the others. The lowest fits worst."""
        own, sample = self._templates.take(list(members)), spread_evenly(len(members), MAX_COHORT)
        others = np.arange(len(members))[:, None] != sample
        ratios = own.log_ratios(own.take(sample)) * others
        return list(map(float, ratios.sum(axis=1) / np.maximum(others.sum(axis=1), 1)))

    def _labels(self, groups: Sequence[Members]) -> Rows:
        """The place of each walk's group, or -1."""
        labels = np.full(len(self._walks), -1)
        for place, members in enumerate(groups):
            labels[list(members)] = place
        return labels

    def _clashing(self, groups: Sequence[Members]) -> Rows:
        pairs = self._labels(groups)[self._clashes]
        return pairs[(pairs >= 0).all(axis=1)]

    def _merged(self, groups: Sequence[Members]) -> list[list[int]]:
        """One round of merging, the surest first. A group that has grown is weighed again before a close call."""
        parts = [{place} for place in range(len(groups))]  # the set that each group is in, shared by its members
        rivals: defaultdict[int, set[int]] = defaultdict(set)
        for a, b in self._clashing(groups).tolist():
            rivals[a].add(b)
        for a, b, log_odds in self._likest(groups, 1):
            if (surplus := log_odds - min_log_odds(self._settings.false_match_rate) - MERGE_CAUTION) < 0:
                break
            smaller, larger = sorted((parts[a], parts[b]), key=len)
            is_current = len(larger) == 1 or (len(smaller) == 1 and surplus > PLAIN_SURPLUS)
            if is_current and smaller is not larger and all(rivals[place].isdisjoint(larger) for place in smaller):
                larger |= smaller
                for place in smaller:
                    parts[place] = larger
        distinct = {id(part): part for part in parts}.values()
        return [[row for place in sorted(part) for row in groups[place]] for part in distinct]

    def _likest(self, groups: Sequence[Members], count: int) -> list[tuple[int, int, float]]:
        """Each group paired with its `count` likest others, and the log odds that they are one, highest first."""
        if (count := min(count, len(groups) - 1)) < 1:
            return []
        means, clashing, found = self._templates.means(groups), self._clashing(groups), set()
        for block in _blocks(len(groups)):
            ratios = means.take(block).log_ratios(means)
            ratios[block - block[0], block] = -np.inf
            within = clashing[(clashing[:, 0] >= block[0]) & (clashing[:, 0] <= block[-1])]
            ratios[within[:, 0] - block[0], within[:, 1]] = -np.inf
            for _ in range(count):
                best = ratios.argmax(axis=1)
                possible = np.isfinite(ratios[block - block[0], best])
                found.update(map(tuple, np.sort([block[possible], best[possible]], axis=0).T.tolist()))
                ratios[block - block[0], best] = -np.inf
        first, second = np.array(sorted(found), np.intp).reshape(-1, 2).T
        log_odds = (_among(means, first, second) + _among(means, second, first)) / 2 - math.log(len(groups) - 1)
        return sorted(zip(first.tolist(), second.tolist(), log_odds.tolist(), strict=True), key=lambda link: -link[2])


def _among(groups: Templates, first: Rows, second: Rows) -> NDArray:
    """The LLR of each pair, given how the first of it scores against the groups that are not plainly the same."""
    calibration, sample = groups.model.calibration, spread_evenly(len(groups.facts), MAX_COHORT)
    ratios = np.empty(len(first))
    for block in _blocks(len(first)):
        probes, others = groups.take(first[block]), groups.take(np.concatenate([second[block], sample]))
        paired = probes.log_ratios(others)
        if isinstance(calibration, SimilarityCalibration):
            cohort = paired < math.log(len(sample))
            cohort[:, : len(block)] = False
            cohort[:, len(block) :] &= sample != second[block, None]
            paired = calibration.log_ratios(probes.comparison(others, calibration), cohort)
        ratios[block] = paired.diagonal()
    return ratios


def _blocks(count: int) -> Iterator[Rows]:
    return (np.arange(start, min(start + BLOCK_ROWS, count)) for start in range(0, count, BLOCK_ROWS))
