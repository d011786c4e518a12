"""Which of background subtraction's tracks the person network should look at.

The unit is a pass: a track, up to its next `Ending`. A pass is trusted if it gives a walk of good quality, and doubted
if it might have shown a walker and gives none. Records wait until their passes are judged, so that the network can
begin with a doubted pass's first frame.

Where everything moves, background subtraction learns to ignore it, and may give no lasting track at all. So a spell
in which the picture is unlike its background, with no good walk to explain that, is a pass too.
"""

import math
from collections import deque
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

import cv2
import numpy as np

from gaitpipe.flaws import Flaw, Hint
from gaitpipe.records import LOST_SECONDS, Cycle, Frame, Silhouette
from gaitpipe.stages.cycles.quality import TRUSTED

WAIT_SECONDS = 4.0  # for a verdict; after this, a pass is judged by what it has given so far
MAX_WAITING_PIXELS = 100_000_000  # 190 pictures of 960 × 540
MAX_STEP_SECONDS = 0.25  # of view that one record stands for
BREAK_SECONDS = 1.5  # a pass that begins this soon where another was lost shows the same walker
MIN_VIEW_SECONDS = 0.7  # no walk is found in less
MIN_VIEW_SHARE = 0.3  # of a pass, in which it must look as if it could be a whole person
MIN_WALKED_SHARE = 0.4  # of that time, which a trusted walk spans
LARGE_SHARE = 0.25  # of the picture's height; smaller things in motion are less often people,
SMALL_PROMISE = 0.5  # so their time in view counts for this much
UPRIGHT_ASPECT = 1.35  # height over width
RESTLESS_SHARE = 0.04  # of the picture outside all silhouettes,
RESTLESS_LEVELS = 20  # which is so far from the background,
RESTLESS_SECONDS = 0.2  # and is measured so often
MOVING_SHARE = 0.08  # with this much restless, it is the camera that moves
UNSTEADY_SECONDS = 0.5  # the camera must move for this long before it counts,
CUTS_SECONDS = 2.0  # and so it does when cuts follow each other as closely as this


class Verdict(Enum):
    TRUSTED = auto()
    DOUBTED = auto()
    SLIGHT = auto()  # too brief or too small for either segmenter


@dataclass(eq=False)
class Pass:
    """The evidence on one pass. The last four fields are kept by whoever runs the network on it."""

    start: float
    last: float
    viewed: float = 0.0  # seconds in which it could have been a whole person
    walked: float = 0.0  # seconds that its walk spans
    quality: float = 0.0
    unsteady: bool = False
    reason: str | None = None  # why it gave no walk
    body: Silhouette | None = None  # as last seen
    resumes: bool = False  # it began where another was lost,
    resumed: bool = False  # or another began where it was
    verdict: Verdict | None = None
    followed: float = 0.0  # seconds in which the network had a person in the same place
    follower: int | None = None
    redone: bool = False
    withheld: deque[Cycle] = field(default_factory=lambda: deque(maxlen=16))

    @property
    def is_good(self) -> bool:
        whole = self.walked >= MIN_WALKED_SHARE * self.viewed and not (self.resumes or self.resumed)
        return self.quality >= TRUSTED and whole and not self.unsteady and not self.reason

    def judge(self, *, eagerly: bool = False) -> None:
        """`eagerly` doubts whatever is not trusted yet."""
        if self.verdict is None:
            viewed = self.viewed >= max(MIN_VIEW_SECONDS, MIN_VIEW_SHARE * (self.last - self.start))
            if self.is_good:
                self.verdict = Verdict.TRUSTED
            else:
                self.verdict = Verdict.DOUBTED if eagerly or viewed or self.quality else Verdict.SLIGHT


class Case(NamedTuple):
    """A record of background subtraction, the pass that each of its tracks is on, whether the camera moves, and
    the restless `spell` that it lies in."""

    frame: Frame
    passes: dict[int | None, Pass]
    unsteady: bool
    spell: Pass | None

    @property
    def evidence(self) -> list[Pass]:
        return [*self.passes.values(), *filter(None, [self.spell])]

    @property
    def is_moving(self) -> bool:
        """Whether so much of the scene moves that its passes are mostly scenery."""
        return self.unsteady or bool(self.spell and self.spell.verdict is Verdict.DOUBTED and self.spell.unsteady)

    @property
    def is_doubted(self) -> bool:
        return self.unsteady or any(known.verdict is Verdict.DOUBTED for known in self.evidence)

    def has(self, track: int | None, verdict: Verdict) -> bool:
        return track in self.passes and self.passes[track].verdict is verdict


class Doubts:
    """Takes records by `add`, and keeps them `waiting` until their passes have verdicts."""

    def __init__(self) -> None:
        self.waiting: deque[Case] = deque()
        self._open: dict[int | None, Pass] = {}
        self._ended: deque[Pass] = deque(maxlen=32)
        self._spell: Pass | None = None
        self._now = self._measured = self._cut = self._unsteady_until = -math.inf
        self._steady: float | None = None

    def add(self, frame: Frame) -> Case:
        unsteady = self._is_unsteady(frame)
        passes = self._open = self._with_silhouettes(frame, unsteady)
        self._now = frame.seconds
        for walk in (*frame.growing, *frame.walks):  # at a turn, the one that has ended counts
            if known := passes.get(walk.track):
                known.quality, known.walked = walk.quality or 0, (walk.end or 0) - (walk.start or 0)
        if frame.endings or len(passes) != len(frame.tracks):
            self._close(frame)
        self.waiting.append(case := Case(frame, passes, unsteady, self._spell_at(frame, passes)))
        return case

    def ready(self, *, eagerly: bool = False) -> Case | None:
        """The oldest waiting record, if it is judged. `eagerly`, for when the network runs anyway, it always is."""
        if not self.waiting:
            return None
        case, newest = self.waiting[0], self.waiting[-1]
        eagerly |= case.unsteady
        overdue = (
            eagerly
            or newest.frame.closing
            or self._now - case.frame.seconds >= WAIT_SECONDS
            or len(self.waiting) * case.frame.picture.luma.size > MAX_WAITING_PIXELS
        )
        for known in case.evidence:
            if known.verdict is None:
                if not overdue:
                    return None
                known.judge(eagerly=eagerly)
        return case

    def _with_silhouettes(self, frame: Frame, unsteady: bool) -> dict[int | None, Pass]:
        """The open passes, in a new dict if any has begun, since earlier cases hold the old one."""
        now, passes, born = frame.seconds, self._open, []
        step = min(now - self._now, MAX_STEP_SECONDS)
        for body in frame.silhouettes:
            known = passes.get(body.track)
            if known is None or known.verdict is Verdict.SLIGHT:  # it may amount to more from now on
                born.append(known := Pass(now, now))
                passes = passes | {body.track: known}
            known.last, known.body, known.resumed = now, body, False
            known.viewed += step * _promise(body, frame)
            known.unsteady |= unsteady
        if born:
            self._link(born, now)
        return passes

    def _close(self, frame: Frame) -> None:
        """Judge the passes that have ended. A track that goes on begins another, unless it is the network's by now."""
        reasons: dict[int | None, str | None] = {ending.track: ending.reason for ending in frame.endings}
        passes, self._open = self._open, {}
        for track, known in passes.items():
            if track in reasons or track not in frame.tracks:
                known.reason = reasons.get(track)
                known.judge()
                self._ended.append(known)
                known = known if known.verdict is Verdict.DOUBTED else Pass(frame.seconds, frame.seconds)
            if track in frame.tracks:
                self._open[track] = known

    def _link(self, born: list[Pass], now: float) -> None:
        """Mark both halves of a broken track, so that the network makes one walk of them."""
        for lost in (*self._open.values(), *self._ended):
            if (
                0 < now - lost.last < BREAK_SECONDS
                and lost.viewed > MIN_VIEW_SECONDS
                and lost.verdict is not Verdict.TRUSTED
            ):
                for new in born:
                    if lost.body and new.body and _continues(lost.body, new.body):
                        lost.resumed = new.resumes = True

    def _spell_at(self, frame: Frame, passes: dict[int | None, Pass]) -> Pass | None:
        now, spell = frame.seconds, self._spell
        if any(known.is_good for known in passes.values()):
            if spell and spell.verdict is None:
                spell.verdict = Verdict.SLIGHT
            spell = None
        elif now - self._measured >= RESTLESS_SECONDS and frame.background:
            step, self._measured = min(now - self._measured, 2 * RESTLESS_SECONDS), now
            if (share := _restless_share(frame)) > RESTLESS_SHARE:
                spell = spell if spell and spell.verdict is not Verdict.SLIGHT else Pass(now, now)
                spell.last, spell.viewed, spell.unsteady = now, spell.viewed + step, share > MOVING_SHARE
            elif spell and now - spell.last > 2 * LOST_SECONDS:
                spell.judge()
                spell = None
        self._spell = spell
        return spell

    def _is_unsteady(self, frame: Frame) -> bool:
        now = frame.seconds
        if frame.hint is not Hint.CAMERA_MOVES or self._steady is None:
            self._steady = now
        if frame.cut:
            if now - self._cut < CUTS_SECONDS:
                self._unsteady_until = now + CUTS_SECONDS
            self._cut = now
        return now - self._steady >= UNSTEADY_SECONDS or now < self._unsteady_until


def _promise(body: Silhouette, frame: Frame) -> float:
    """How much a silhouette suggests a whole person, from 0 to 1. The mask of a large one may be bad in any way."""
    height, width = body.mask.shape
    share, upright = height / len(frame.picture.luma), height > UPRIGHT_ASPECT * width
    if body.flaw in (Flaw.AT_SIDE, Flaw.HEAD_OUT):
        return share > 2 * LARGE_SHARE and (body.flaw is Flaw.HEAD_OUT or not upright)
    if body.flaw is Flaw.TOO_SMALL:
        return 0
    return 1 if share > LARGE_SHARE else SMALL_PROMISE * (body.flaw is Flaw.MERGED or upright)


def _continues(lost: Silhouette, new: Silhouette) -> bool:
    """Whether a body is about where another was lost and about as high, away from the picture's sides."""
    lower, higher = sorted((len(lost.mask), len(new.mask)))
    near = math.dist(lost.xyxy, new.xyxy) < higher
    return near and 2 * lower > higher and Flaw.AT_SIDE not in (lost.flaw, new.flaw)


def _restless_share(frame: Frame) -> float:
    """The share of the picture that is unlike the background and in no silhouette's box."""
    luma = frame.picture.luma
    if frame.background is None or frame.background.luma.shape != luma.shape:
        return 0
    step = max(luma.shape) // 48 + 1
    changed = cv2.absdiff(luma[::step, ::step], frame.background.luma[::step, ::step]) > RESTLESS_LEVELS
    for left, top, right, bottom in (body.xyxy for body in frame.silhouettes):
        changed[top // step : bottom // step + 1, left // step : right // step + 1] = False
    return np.count_nonzero(changed) / changed.size
