"""What to tell the user is wrong now. A fault must last before it is shown, and then stays long enough to read."""

import math

from gaitpipe.flaws import Flaw
from gaitpipe.records import Frame

LASTING_SECONDS = 0.6
LASTING_AT_SIDE_SECONDS = 3.0  # everyone is cut by the side while coming and going
READING_SECONDS = 1.5
REASON_SECONDS = 5.0
WORTH_A_REASON_SECONDS = 1.0
WALKING_SECONDS = 2.0  # after a cycle, in which another is expected
MIN_FPS = 9.0

REMEDIES: dict[str, str] = {
    Flaw.AT_SIDE: "aim at the middle of the path",
    Flaw.FEET_OUT: "step back or aim the camera lower",
    Flaw.HEAD_OUT: "step back or aim the camera higher",
    Flaw.TOO_SMALL: "come closer",
    Flaw.NOT_UPRIGHT: "walk one at a time, or relearn the background",
    Flaw.MERGED: "walk one at a time",
    Flaw.HIDDEN: "try a plainer background",
    Flaw.CAMERA_MOVES: "stand it on something",
}


class Hints:
    """Follows one run, and its frame rate."""

    def __init__(self) -> None:
        self._since: dict[tuple[int | None, str], float] = {}
        self._held = ""
        self._until = self._walking_until = -math.inf
        self._last: float | None = None
        self._frames = self._span = 0.0

    @property
    def fps(self) -> float | None:
        return self._frames / self._span if self._span > 0.5 else None

    def see(self, frame: Frame) -> str | None:
        now = frame.seconds
        if self._last is not None:
            kept = math.exp(-(now - self._last) / 2)
            self._frames, self._span = self._frames * kept + 1, self._span * kept + now - self._last
        self._last = now

        present = [(body.track, body.flaw) for body in frame.silhouettes if body.flaw and body.track is not None]
        self._since = {fault: self._since.get(fault, now) for fault in present}
        for (_, flaw), since in self._since.items():
            if now - since >= (LASTING_AT_SIDE_SECONDS if flaw == Flaw.AT_SIDE else LASTING_SECONDS):
                self._held, self._until = _with_remedy(flaw), now + READING_SECONDS
                break
        for ending in frame.endings:
            beside_a_walker = now < self._walking_until  # what else moves then is mostly scenery
            if ending.reason and ending.end - ending.start >= WORTH_A_REASON_SECONDS and not beside_a_walker:
                self._held, self._until = f"that was no walk: {ending.reason}", now + REASON_SECONDS
        if frame.growing or frame.walks:
            self._until, self._walking_until = -math.inf, now + WALKING_SECONDS
        for warning in frame.warnings if not frame.needs_network else ():  # which the page keeps in view by itself
            self._held, self._until = warning, now + 2 * REASON_SECONDS

        if frame.hint and now >= self._walking_until:
            return _with_remedy(frame.hint)
        if now < self._until:
            return self._held
        if self.fps is not None and self.fps < MIN_FPS:
            return "too few frames a second: add light, or lower the resolution"
        return None


def _with_remedy(flaw: str) -> str:
    return f"{flaw}: {REMEDIES[flaw]}" if flaw in REMEDIES else flaw
