"""Why a track gave no walk, and whether it was a person at all."""

from collections import Counter

import numpy as np

from gaitpipe.flaws import ADVICE, Flaw, Reason
from gaitpipe.records import Ending, Image, Silhouette
from gaitpipe.stages.alignment import aligned
from gaitpipe.stages.cycles.quality import Judgment, Verdict, judge_gei

MIN_COUNTED_SECONDS = 1.0  # in view for less, nobody is reported as having given no walk
MIN_LOOK_SECONDS = 0.4  # in view for less, a track is not worth a look at its shape
MIN_PIXELS = 24  # a smaller mask has no shape to speak of
SNAPSHOTS = 8  # masks of a track that are kept to tell what it was
MIN_PERSON_PROBABILITY = 0.9
MIN_SHIFT = 0.5  # body heights; what moves less may be a ghost in the background
LONG_SECONDS = 2.4  # of clear view, in which any usual stride would have shown

REASONS = {
    Verdict.BROKEN: Reason.BROKEN,
    Verdict.LEGS_HIDDEN: Reason.LEGS_HIDDEN,
    Verdict.TWO_PEOPLE: Reason.MERGED,
    Verdict.NOT_WALKING: Reason.NOT_WALKING,
    Verdict.NOT_A_PERSON: Reason.NOT_A_PERSON,
}


class Evidence:
    """What has been seen of one track: its flaws, a few of its masks, and why its strides were refused."""

    def __init__(self) -> None:
        self.refusals: Counter[Reason] = Counter()
        self._flaws: Counter[Flaw | None] = Counter()
        self._snapshots: list[Silhouette] = []
        self._frames, self._interval = 0, 1

    def see(self, body: Silhouette) -> None:
        self._flaws[body.flaw] += 1
        if body.flaw is not Flaw.AT_SIDE:
            if self._frames % self._interval == 0:
                self._snapshots.append(body)
                if len(self._snapshots) > SNAPSHOTS:
                    self._snapshots, self._interval = self._snapshots[::2], 2 * self._interval
            self._frames += 1

    def refuse(self, judgment: Judgment, at_edge: bool) -> Reason:
        """Note a stride or a pass that the judge refused. `at_edge` says that its feet touched the border."""
        cut_off = at_edge and judgment.fault is not Verdict.NOT_A_PERSON
        reason = Reason.FEET_OUT if cut_off else REASONS[judgment.fault]
        self.refusals[reason] += 1
        return reason

    def ending(self, track: int, start: float, end: float) -> Ending:
        """The ending of a track that gave no walk."""
        masks = [body.mask for body in self._snapshots] if end - start >= MIN_LOOK_SECONDS else []
        masks = [mask for mask in masks if max(mask.shape) >= MIN_PIXELS]
        has_landmarks = any(body.landmarks is not None for body in self._snapshots)
        is_person = has_landmarks or _person_probability(masks) > MIN_PERSON_PROBABILITY
        if masks and not is_person and _is_turned(masks):
            reason, is_person = Reason.SIDEWAYS, True
        else:
            reason = self._reason(end - start, is_person)
        counted = end - start >= MIN_COUNTED_SECONDS and reason is not Reason.NOT_A_PERSON
        return Ending(track, start, end, reason, someone=counted and is_person and (has_landmarks or self._has_moved()))

    def _has_moved(self) -> bool:
        boxes = np.array([body.xyxy for body in self._snapshots])
        centres, sizes = (boxes[:, :2] + boxes[:, 2:]) / 2, (boxes[:, 2:] - boxes[:, :2]).max(axis=1)
        return bool(np.ptp(centres, axis=0).max() + np.ptp(sizes) > MIN_SHIFT * np.median(sizes))

    def _reason(self, seconds: float, is_person: bool) -> Reason:
        total, usable = self._flaws.total(), self._flaws[None]
        if self._flaws[Flaw.CAMERA_MOVES] > total / 4:
            return Reason.CAMERA_MOVES
        if self.refusals and (usable > total / 3 or Reason.FEET_OUT in self.refusals):
            return self.refusals.most_common(1)[0][0]
        if usable < total / 2:
            # Everyone is cut by the side while coming and going, so any other flaw says more.
            flaws = {flaw: count / (3 if flaw is Flaw.AT_SIDE else 1) for flaw, count in self._flaws.items() if flaw}
            worst = max(flaws, key=flaws.__getitem__)
            return ADVICE.get(worst, worst)
        if seconds * usable / total < LONG_SECONDS:
            return Reason.TOO_BRIEF if is_person or seconds < MIN_LOOK_SECONDS else Reason.NOT_A_PERSON
        return Reason.NOT_WALKING if is_person else Reason.NO_RHYTHM


def _person_probability(masks: list[Image]) -> float:
    """That the mean of these masks shows a person or two, walking or not, with or without their legs."""
    if len(masks) < SNAPSHOTS // 2:
        return 0
    gei = np.mean([aligned(np.ascontiguousarray(mask)) for mask in masks], axis=0).astype(np.uint8)
    return 1 - float(judge_gei(gei).probabilities[[Verdict.BROKEN, Verdict.NOT_A_PERSON]].sum())


def _is_turned(masks: list[Image]) -> bool:
    """Whether the masks are a walker's once they are turned by a quarter or a half."""
    lying = sum(mask.shape[1] > mask.shape[0] for mask in masks) > len(masks) / 2
    for turns in (1, 3) if lying else (2,):
        gei = np.mean([aligned(np.ascontiguousarray(np.rot90(mask, turns))) for mask in masks], axis=0)
        if judge_gei(gei.astype(np.uint8)).probability > 0.9:
            return True
    return False
