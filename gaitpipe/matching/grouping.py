"""Group unlabelled walks into people."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse import csr_array
from scipy.special import expit

from gaitpipe.config import MatchingSettings
from gaitpipe.errors import InputError
from gaitpipe.matching.evidence import MAX_COHORT
from gaitpipe.matching.matcher import Matcher
from gaitpipe.matching.naming import Claim, in_view, overlapping_pairs, without_name
from gaitpipe.matching.piles import MAX_RATIO, PileEvidence
from gaitpipe.matching.templates import Rows, Templates, spread_evenly
from gaitpipe.models.calibration import min_log_odds
from gaitpipe.models.features import Vectors
from gaitpipe.models.model import Model
from gaitpipe.records import Match, Walk

MAX_WALKS = 15_000  # each is compared with every other
MERGE_ALLOWANCE = 2.0  # in log odds, from four tracks up: the mean of several pairs' LLRs understates their evidence
CROWD = 30  # people, beyond whom look-alikes are commoner than the LLRs say. Measured on simulated crowds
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

        Tracks are joined by average linkage on their LLRs. The tree is cut after the last merge whose odds, among
        as many people as there are then groups, are enough.
        """
        if (count := len(self._tracks)) < 2:
            return [1] * len(self._walks)
        tree = linkage(self._dissimilarities(), "average")
        log_odds = MAX_RATIO - tree[:, 2] - _log_odds_against(np.arange(count - 1, 0, -1))
        log_odds += MERGE_ALLOWANCE * np.minimum(tree[:, 3] / 2 - 1, 1)
        passing = tree[log_odds >= min_log_odds(self._settings.false_match_rate), 2]
        labels = fcluster(tree, passing.max(initial=-1), "distance")[self._labels(self._tracks)]
        numbers: dict[int, int] = {}
        return [numbers.setdefault(label, len(numbers) + 1) for label in labels.tolist()]

    def links(self, groups: Sequence[Members]) -> list[tuple[int, int, float]]:
        """Pairs of `groups` that may be one person, by their places, with the probability of that, likeliest first."""
        if len(groups) < 2:
            return []
        labels, tracks = self._labels(groups), self._labels(self._tracks)
        labels, tracks = labels[labels >= 0], tracks[labels >= 0]
        shares = 1 / np.bincount(labels)[labels].astype(np.float32)
        mean = csr_array((shares, (labels, tracks)), (len(groups), len(self._tracks)))
        ratios = mean @ (mean @ self._all_ratios).T
        np.fill_diagonal(ratios, -np.inf)
        ratios[tuple(self._clashing(groups).T)] = -np.inf
        links, places = {}, np.arange(len(groups))
        for _ in range(LINKS_PER_GROUP):
            best = ratios.argmax(axis=1)
            for a, b, chance in zip(
                places, best, expit(ratios[places, best] - _log_odds_against(len(groups) - 1)), strict=True
            ):
                if chance >= MIN_LINK_PROBABILITY:
                    links[int(min(a, b)), int(max(a, b))] = float(chance)
            ratios[places, best] = -np.inf
        return sorted(((a, b, chance) for (a, b), chance in links.items()), key=lambda link: -link[2])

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

    @cached_property
    def _evidence(self) -> PileEvidence:
        return PileEvidence(self._templates.means(self._tracks))

    @cached_property
    def _all_ratios(self) -> Vectors:
        return np.concatenate([self._evidence.log_ratios(rows, slice(None)) for rows in _blocks(len(self._tracks))])

    def _dissimilarities(self) -> NDArray[np.float64]:
        """Of each two tracks, in SciPy's condensed form. Those in view together are too far apart ever to be joined."""
        count, filled = len(self._tracks), 0
        condensed = np.empty(count * (count - 1) // 2)
        for rows in _blocks(count):
            for place, ratios in enumerate(self._evidence.log_ratios(rows, slice(rows.start, None)), 1):
                condensed[filled : filled + len(ratios) - place] = MAX_RATIO - ratios[place:]
                filled += len(ratios) - place
        first, second = np.sort(self._clashing(self._tracks), axis=1).T
        condensed[first * (2 * count - first - 3) // 2 + second - 1] = 1e15
        return condensed


def _log_odds_against(others: ArrayLike) -> NDArray[np.float64]:
    """Beforehand, that a group is the same person as a given one of so many others."""
    return np.log(others) + np.log(np.maximum(np.divide(others, CROWD), 1))


def _blocks(count: int) -> Iterator[slice]:
    return (slice(start, start + BLOCK_ROWS) for start in range(0, count, BLOCK_ROWS))
