"""Decode only the packets that the chain will need. Every frame that is decoded is as a full decoding gives it."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Protocol

import av
from av.video.codeccontext import VideoCodecContext

from gaitpipe.records import Picture

MAX_PACKETS_AHEAD, MAX_BYTES_AHEAD = 4000, 64 << 20
MAX_REORDERED_PACKETS = 17  # after which any decoder has given its first frame
MIN_JUMPED_PACKETS = 3
# In these, a frame that is marked as unreferenced really is. HEVC's may still be needed by another temporal layer.
_MARKS_UNREFERENCED = ("h264", "mpeg2video")

Decode = Callable[[VideoCodecContext, av.Packet | None], list[av.VideoFrame]]


class Demand(Protocol):
    """What the consumer of a video needs next."""

    gap_seconds: float
    empty: bool

    def shows_nobody_new(self, before: Picture, after: Picture) -> bool: ...


def start_afresh(codec: VideoCodecContext, packets: Iterable[av.Packet]) -> tuple[list[av.VideoFrame], int]:
    """Reset a decoder and feed it until it gives frames. Returns those and the number of packets that it took.

    There are none unless the first packet proves to be a key frame. Its flag is no proof: streams with intra
    refresh set it wherever a sweep begins, and some files on every packet.
    """
    codec.flush_buffers()
    codec.skip_frame = "DEFAULT"
    stamps = []
    with suppress(av.FFmpegError):
        for packet in islice(packets, MAX_REORDERED_PACKETS):
            stamps.append(packet.pts)
            if frames := codec.decode(packet):
                whole = frames[0].key_frame and not frames[0].is_corrupt and frames[0].pts == stamps[0]
                return frames if whole else [], len(stamps)
    return [], len(stamps)


class Skipper:
    """Leaves out frames that no other frame is built on, while they fall within the gap that is allowed.

    Those are unreferenced B-frames, and the run before a key frame. In an empty scene up to `jump_seconds` of that run
    are jumped. A second decoder tries the key frame, and takes over only if it is one and shows nobody new.
    """

    def __init__(
        self,
        codec: VideoCodecContext,
        open_codec: Callable[[], VideoCodecContext],
        tick_seconds: float,
        jump_seconds: float,
        decode: Decode,
        demand: Demand,
        picture: Callable[[av.VideoFrame], Picture],
    ) -> None:
        self._codec, self._open_codec, self._tick = codec, open_codec, tick_seconds
        self._decode, self._demand, self._picture = decode, demand, picture
        self._jump_ticks, self._bytes_ahead = jump_seconds / tick_seconds, 0
        self._spare: VideoCodecContext | None = None
        self._marks_unreferenced = codec.name in _MARKS_UNREFERENCED
        self._ahead: deque[av.Packet] = deque()
        self._keys: deque[tuple[int, av.Packet]] = deque()  # those ahead that are flagged, with their timestamps
        self._decoded: deque[int] = deque(maxlen=16)  # timestamps of the last packets that were surely decoded
        self._flags_hold = True
        self._discarding = False
        self._changed_at = 0  # the timestamp of the last key frame that showed something new

    def frames(self, packets: Iterator[av.Packet]) -> Iterator[av.VideoFrame]:
        ahead, last = self._ahead, None
        while ahead or self._read(packets):
            if last is None or last.pts is None or last.interlaced_frame:
                frames = self._decode(self._codec, self._next())
            else:
                frames = self._jump(last, last.pts, packets) or self._step(self._next())
            for last in frames:
                yield last
        yield from self._decode(self._codec, None)

    def _read(self, packets: Iterator[av.Packet]) -> bool:
        if (packet := next(packets, None)) is None:
            return False
        self._ahead.append(packet)
        self._bytes_ahead += packet.size
        if packet.is_keyframe and packet.pts is not None:
            self._keys.append((packet.pts, packet))
        return True

    def _next(self) -> av.Packet:
        packet = self._ahead.popleft()
        self._bytes_ahead -= packet.size
        if self._keys and self._keys[0][1] is packet:
            self._keys.popleft()
        return packet

    def _step(self, packet: av.Packet) -> list[av.VideoFrame]:
        if self._marks_unreferenced and self._codec.has_b_frames:
            stamp, gap, discard = packet.pts, self._demand.gap_seconds / self._tick, False
            if stamp is not None:
                before = max([other for other in self._decoded if other < stamp], default=stamp - 2 * gap)
                after = min([other for other in self._decoded if other > stamp], default=stamp + 2 * gap)
                if not (discard := 0 < after - before <= gap):
                    self._decoded.append(stamp)
            if discard != self._discarding:
                self._codec.skip_frame, self._discarding = "NONREF" if discard else "DEFAULT", discard
        return self._decode(self._codec, packet)

    def _jump(self, last: av.VideoFrame, now: int, packets: Iterator[av.Packet]) -> list[av.VideoFrame]:
        """The furthest key frame that the demand allows to come next, if any. The packets up to it are used up."""
        if not self._flags_hold:
            return []
        ahead, allowed = self._ahead, now + self._demand.gap_seconds / self._tick
        reach = max(allowed, now + self._jump_ticks) if self._demand.empty and now >= self._changed_at else allowed
        while (ahead[-1].pts or 0) < reach and len(ahead) < MAX_PACKETS_AHEAD and self._bytes_ahead < MAX_BYTES_AHEAD:
            if not self._read(packets):
                break
        if not (keys := [key for key in self._keys if now < key[0] <= reach]):
            return []
        stamp, key = keys[-1]
        if (jumped := ahead.index(key)) < (1 if ahead[0].is_keyframe else MIN_JUMPED_PACKETS):
            return []
        while len(ahead) < jumped + MAX_REORDERED_PACKETS and self._read(packets):
            pass
        spare = self._spare = self._spare or self._open_codec()
        frames, taken = start_afresh(spare, islice(ahead, jumped, None))
        if not frames:
            self._flags_hold = False
        elif stamp > allowed and not self._demand.shows_nobody_new(self._picture(last), self._picture(frames[0])):
            self._changed_at = stamp
            return []
        else:
            self._codec, self._spare, self._discarding = spare, self._codec, False
            self._decoded.extend(self._next().pts or 0 for _ in range(jumped + taken))
        return frames
