"""Decode only the packets that the chain will need."""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Protocol

import av
from av.video.stream import VideoStream

from gaitpipe.records import Picture

LONGEST_JUMP_SECONDS = 1.05  # nobody comes into view, takes a stride and leaves again in this time
MOST_AHEAD = 130  # packets
MOST_REPLAY_BYTES = 64 << 20
# In these, a frame that is marked as unreferenced really is. HEVC's may still be needed by another temporal layer.
_MARKS_UNREFERENCED = ("h264", "mpeg2video")

Decode = Callable[[av.Packet | None], list[av.VideoFrame]]


class Demand(Protocol):
    """What the consumer of a video needs next."""

    gap_seconds: float
    empty: bool

    def shows_nobody_new(self, before: Picture, after: Picture) -> bool: ...


class Skipper:
    """Leaves out frames that no other frame is built on, while they fall within the gap that is allowed.

    Where frames are reordered, those are the B-frames. Where they are not, it is the run before a key frame: in an
    empty scene up to a second of it is jumped, and decoded after all if the key frame shows someone.
    """

    def __init__(
        self, stream: VideoStream, decode: Decode, demand: Demand, picture: Callable[[av.VideoFrame], Picture]
    ) -> None:
        self._codec, self._tick = stream.codec_context, float(stream.time_base or 0)
        self._decode, self._demand, self._picture = decode, demand, picture
        self._decoded: deque[int] = deque(maxlen=16)  # timestamps of the last packets that were surely decoded
        self._since_key: list[av.Packet] | None = None
        self._since_key_bytes = 0
        self._last: av.VideoFrame | None = None
        self._packets_without_jump = 0
        self._discarding = False

    def frames(self, packets: Iterator[av.Packet]) -> Iterator[av.VideoFrame]:
        ahead = deque(islice(packets, 1))
        while ahead:
            ahead.extend(islice(packets, len(ahead) < 2))
            frames = self._jump(ahead, packets) if self._demand.empty else None
            if frames is None:
                frames = self._step(ahead.popleft(), ahead)
            for self._last in frames:
                yield self._last

    def _step(self, packet: av.Packet, ahead: deque[av.Packet]) -> list[av.VideoFrame]:
        self._remember(packet)
        stamp, last = packet.pts, self._last
        if stamp is None or last is None or not self._tick or last.interlaced_frame:
            return self._decode(packet)
        gap = self._demand.gap_seconds / self._tick
        if not self._codec.has_b_frames:
            key = ahead[0].pts if ahead and ahead[0].is_keyframe else None
            if key is not None and last.pts is not None and last.pts < stamp < key <= last.pts + gap:
                return []
        elif self._codec.name in _MARKS_UNREFERENCED:
            before = max([other for other in self._decoded if other < stamp], default=-2 * gap + stamp)
            after = min([other for other in self._decoded if other > stamp], default=2 * gap + stamp)
            if (discard := 0 < after - before <= gap) != self._discarding:
                self._codec.skip_frame, self._discarding = "NONREF" if discard else "DEFAULT", discard
            if not discard:
                self._decoded.append(stamp)
        return self._decode(packet)

    def _remember(self, packet: av.Packet) -> None:
        if packet.is_keyframe:
            self._since_key, self._since_key_bytes = [], 0
        self._since_key_bytes += packet.size
        if self._since_key is None or self._since_key_bytes > MOST_REPLAY_BYTES or len(self._since_key) > 1000:
            self._since_key = None
        else:
            self._since_key.append(packet)

    def _jump(self, ahead: deque[av.Packet], packets: Iterator[av.Packet]) -> list[av.VideoFrame] | None:
        """The next key frame, if it is near and the scene is still empty there. Its packets are then used up."""
        last = self._last
        if last is None or last.pts is None or self._since_key is None or self._codec.has_b_frames or not self._tick:
            return None
        if self._packets_without_jump > 0:
            self._packets_without_jump -= 1
            return None
        reach = last.pts + LONGEST_JUMP_SECONDS / self._tick
        while len(ahead) < MOST_AHEAD and (ahead[-1].pts or 0) < reach and (later := next(packets, None)) is not None:
            ahead.append(later)
        keys = [n for n, one in enumerate(ahead) if one.is_keyframe and last.pts < (one.pts or last.pts) <= reach]
        if not keys or keys[-1] < 3:
            return None
        key = ahead[keys[-1]]
        frames = self._decode(key)
        if len(frames) == 1 and self._demand.shows_nobody_new(self._picture(last), self._picture(frames[0])):
            for _ in range(keys[-1] + 1):
                ahead.popleft()
            ahead.extend(islice(packets, not ahead))
            self._remember(key)
            return frames
        self._codec.flush_buffers()
        for packet in self._since_key:
            self._decode(packet)
        self._packets_without_jump = keys[-1] + 1 + len(self._since_key)
        return None
