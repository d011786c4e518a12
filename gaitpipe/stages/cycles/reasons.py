"""Why a track gave no walk, and whether it was a person at all."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from gaitpipe.flaws import ADVICE, Flaw, Reason
from gaitpipe.records import Ending, Silhouette
from gaitpipe.stages.alignment import aligned
from gaitpipe.stages.cycles.quality import Finding, Judgment, judge_gei

MIN_COUNTED_SECONDS = 1.0  # in view for less, nobody is reported as having given no walk
MIN_LOOK_SECONDS = 0.4  # in view for less, a track is not worth a look at its shape
MIN_PIXELS = 24  # a smaller mask has no shape to speak of
SNAPSHOTS = 8  # masks of a track that are kept to tell what it was
MIN_PERSON_PROBABILITY = 0.9
MIN_TURNED_PROBABILITY = 0.7
MIN_SCISSORING = 1.5  # how much wider legs make a figure when they are open
MIN_SHIFT = 0.5  # body heights; what moves less may be a ghost in the background
LONG_SECONDS = 2.4  # of clear view, in which any usual stride would have shown

REASONS = {
    Finding.BROKEN: Reason.BROKEN,
    Finding.LEGS_HIDDEN: Reason.LEGS_HIDDEN,
    Finding.TWO_PEOPLE: Reason.MERGED,
    Finding.NOT_WALKING: Reason.NOT_WALKING,
    Finding.NOT_A_PERSON: Reason.NOT_A_PERSON,
}


class Observations:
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
        cut_off = at_edge and judgment.fault is not Finding.NOT_A_PERSON
        reason = Reason.FEET_OUT if cut_off else REASONS[judgment.fault]
        self.refusals[reason] += 1
        return reason

    def ending(self, track: int, start: float, end: float) -> Ending:
        """The ending of a track that gave no walk."""
        seconds = end - start
        bodies = [body for body in self._snapshots if max(body.mask.shape) >= MIN_PIXELS]
        if seconds < MIN_LOOK_SECONDS or len(bodies) < SNAPSHOTS // 2:
            return Ending(track, start, end, self._reason(seconds, is_person=seconds < MIN_LOOK_SECONDS))
        has_landmarks = bodies[0].landmarks is not None
        probabilities = _judge_mean(bodies).probabilities
        probability = 1 - probabilities[[Finding.BROKEN, Finding.NOT_A_PERSON]].sum()  # of anyone, whole or not
        is_person = probability > MIN_PERSON_PROBABILITY
        if probability < 1 - MIN_TURNED_PROBABILITY and _is_sideways(bodies):
            reason, is_person = Reason.SIDEWAYS, True
        else:
            reason = self._reason(seconds, is_person or has_landmarks)
        someone = has_landmarks or (is_person and _shifts(bodies).max() > MIN_SHIFT)
        counted = seconds >= MIN_COUNTED_SECONDS and reason is not Reason.NOT_A_PERSON
        return Ending(track, start, end, reason, someone=bool(someone and counted))

    def _reason(self, seconds: float, is_person: bool) -> Reason:
        total, usable = self._flaws.total(), self._flaws[None]
        if self._flaws[Flaw.CAMERA_MOVES] > total / 4:
            return Reason.CAMERA_MOVES
        if self.refusals and (usable > total / 3 or Reason.FEET_OUT in self.refusals):
            return self.refusals.most_common(1)[0][0]
        if usable < total / 2:
            # Everyone is cut by the side while coming and going, so any other flaw says more.
            flaws = {flaw: count / (3 if flaw is Flaw.AT_SIDE else 1) for flaw, count in self._flaws.items() if flaw}
            return ADVICE.get(max(flaws, key=flaws.__getitem__), Reason.HIDDEN)
        if seconds * usable / total < LONG_SECONDS:
            return Reason.TOO_BRIEF if is_person else Reason.NOT_A_PERSON
        return Reason.NOT_WALKING if is_person else Reason.NO_RHYTHM


def _judge_mean(bodies: list[Silhouette], quarter_turns: int = 0) -> Judgment:
    images = [aligned(np.ascontiguousarray(np.rot90(body.mask, quarter_turns))) for body in bodies]
    return judge_gei(np.array(images).mean(axis=0, dtype=np.float32).astype(np.uint8))


def _shifts(bodies: list[Silhouette]) -> NDArray[np.floating]:
    """How far they moved across, how far down, and how much they grew, in their own length."""
    boxes = np.array([body.xyxy for body in bodies])
    centres, lengths = (boxes[:, :2] + boxes[:, 2:]) / 2, (boxes[:, 2:] - boxes[:, :2]).max(axis=1)
    return np.ptp(np.column_stack([centres, lengths]), axis=0) / np.median(lengths)


def _is_sideways(bodies: list[Silhouette]) -> bool:
    """Whether they are a walker once they are turned, or lie flat and scissor their way up or down the picture.

    The second is needed since background subtraction takes much of a body that lies flat for a shadow.
    """
    rows, columns = np.array([body.mask.shape for body in bodies]).T
    lying = np.median(columns / rows) > 1
    across, down, _ = _shifts(bodies)
    if lying and down > max(1, 3 * across) and rows.max() > MIN_SCISSORING * rows.min():
        return True
    return any(_judge_mean(bodies, turns).probability > MIN_TURNED_PROBABILITY for turns in ((1, 3) if lying else (2,)))
