"""Video files to Frames, with real timestamps."""

import math
import os
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, suppress
from itertools import chain, dropwhile
from pathlib import Path

import av
import cv2
from av.container import InputContainer
from av.video.codeccontext import VideoCodecContext
from av.video.stream import VideoStream

from gaitpipe.config import DEFAULTS, Settings, changed, load_settings
from gaitpipe.errors import InputError, SettingsError
from gaitpipe.records import Frame, Picture
from gaitpipe.sources.clock import Clock, Thinner
from gaitpipe.sources.containers import frame_rate, open_video, stated_seconds
from gaitpipe.sources.images import as_mask, looks_of
from gaitpipe.sources.pictures import MAX_SIDE, PictureMaker, picture_from_mask, to_bgr
from gaitpipe.sources.skipping import Demand, Skipper, start_afresh

_WORTH_SEEKING_SECONDS = 4.0
_MAX_FAILURES = 2000  # packets in a row that do not decode, after which the rest of the file is given up
_DAMAGE_PASSED_SECONDS = 2.0  # damage that is followed by less may be the end of a file that was cut short
_DAMAGED = "the file is damaged from {:.1f} s; the frames that decode were used"
_LOOKS_LIKE_MASKS = "the video looks like silhouettes; if it is, say --as silhouettes"
_MID_GREY, _GREYS = 125, (48, 203)  # of luma in video range
_MAX_GREY_SHARE = 0.2  # of a picture of silhouettes, whose edges are soft


def read_video(
    path: str | Path,
    settings: Settings | str | Path | None = DEFAULTS,
    demand: Demand | None = None,
    *,
    masks: bool = False,
) -> Generator[Frame, None, None]:
    """Yield the frames of a video file between the settings' start and end, thinned to `most_fps`.

    With a `demand`, frames that it does not need are left out, undecoded where the codec allows.
    With `masks`, the video shows silhouettes, and each picture's luma is one: 0 or 255, at its own size.
    A damaged file gives what decodes, and the `warnings` of a frame soon after, or of the last one, say so.
    One with no video raises InputError.
    """
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise InputError(f"read_video takes the path of a video, not {type(path).__name__}")
    settings = load_settings(settings) if isinstance(settings, str | os.PathLike) else settings or DEFAULTS
    if not isinstance(settings, Settings):
        raise SettingsError(f"settings must be a Settings or the path of a TOML file, not {type(settings).__name__}")
    start, end = settings.input.start_seconds - 1e-6, settings.input.end_seconds or math.inf
    seek_to = _seek_target(Path(path), start) if start > _WORTH_SEEKING_SECONDS else None
    with ExitStack() as files:
        whole = changed(settings, "input", working_pixels=MAX_SIDE, region_xywh=None) if masks else settings
        decoder = _Decoder(Path(path), files, whole, demand)
        picture = _mask_maker(decoder.picture, settings) if masks else decoder.picture
        thinner, held, second = Thinner(settings.input.most_fps), None, -1.0
        looks = {"footage"} if masks else set()  # of a frame a second, until one is no silhouette
        for following in decoder.frames(seek_to):
            if following[1] >= end:
                break
            if held:
                if (held[1] + 1e-6) // 1 > second:  # so reads that began at different times fall into step
                    second, thinner.last = (held[1] + 1e-6) // 1, -math.inf
                    if looks <= {"blank", "silhouettes"}:
                        looks.add(looks_of(to_bgr(picture(held[2]))))
                # The decoder leaves frames out too, so only the next frame's time says whether this one can be spared.
                spared = demand and following[1] - thinner.last <= demand.gap_seconds
                if not spared and thinner.takes(held[1]):
                    yield Frame(held[0], held[1], picture(held[2]), decoder.damage_passed(held[1]))
            held = following if following[1] >= start else None
        if held is None:
            raise InputError(decoder.why_empty(settings.input.start_seconds))
        advice = (_LOOKS_LIKE_MASKS,) if looks - {"blank"} == {"silhouettes"} else ()
        yield Frame(held[0], held[1], picture(held[2]), decoder.warnings() + advice)


def _mask_maker(picture: Callable[[av.VideoFrame], Picture], settings: Settings) -> Callable[[av.VideoFrame], Picture]:
    checked = False

    def mask(frame: av.VideoFrame) -> Picture:
        nonlocal checked
        whole = picture(frame)
        figure = cv2.threshold(whole.luma, _MID_GREY, 255, cv2.THRESH_BINARY)[1]
        if not checked and figure.any():
            checked = True
            if cv2.countNonZero(cv2.inRange(whole.luma, *_GREYS)) > _MAX_GREY_SHARE * figure.size:
                raise InputError("the video shows footage, not silhouettes; leave out --as silhouettes")
        return picture_from_mask(as_mask(figure), settings)

    return mask


def video_seconds(path: str | Path) -> float | None:
    """The length that a file's header states, for progress bars. It may be wrong or absent."""
    with open_video(Path(path)) as (container, stream):
        return stated_seconds(container, stream)


class _Decoder:
    """Decodes one track past any damage, and keeps count of what it met."""

    def __init__(self, path: Path, files: ExitStack, settings: Settings, demand: Demand | None) -> None:
        self._open = lambda: files.enter_context(open_video(path))
        (self.container, self.stream), self.demand = self._open(), demand
        self.clock = Clock(float(self.stream.time_base or 0), 1 / frame_rate(self.stream))
        self.index = -1
        self.first_damage: float | None = None
        self.finished = False
        self._failures = 0
        self._size = (0, 0)
        self._make_picture = PictureMaker(settings)
        # The skipper compares some pictures before they are passed on.
        self._converted: deque[tuple[av.VideoFrame, Picture]] = deque(maxlen=2)
        self._damage_told = False
        self._jump_seconds = settings.input.max_jump_seconds if demand else 0.0
        self._codec = self.stream.codec_context  # the one that gave the latest frames

    def frames(self, seek_to: float | None) -> Iterator[tuple[int, float, av.VideoFrame]]:
        """Yield each frame with its index and time."""
        time = self.clock.time
        if seek_to is not None and (first := next(self._frames(None), None)) is not None:
            time(first.best_effort_timestamp)
            _seek(self.container, self.stream, seek_to)
        for frame in self._frames(self.demand):
            before, seconds = self.clock.seconds, time(frame.best_effort_timestamp)
            if seek_to and self.index < 0:
                self.index = round(seconds / self.clock.step)
            else:  # frames that were never decoded can only be counted by their time
                self.index += max(round((seconds - before) / self.clock.step), 1) if self.demand else 1
            if frame.is_corrupt:
                self._note_damage()
            yield self.index, seconds, frame
        self.finished = True

    def picture(self, frame: av.VideoFrame) -> Picture:
        for converted, picture in self._converted:
            if converted is frame:
                return picture
        # On pixel aspect, the container's word holds for the first size, and the codec's once the size has changed.
        if (frame.width, frame.height) != self._size:
            source = self.stream if self._size == (0, 0) else self._codec
            self._size = frame.width, frame.height
            self._make_picture.pixel_aspect = float(source.sample_aspect_ratio or 1)
        try:
            picture = self._make_picture(frame)
        except av.FFmpegError as error:
            raise InputError(f"the video's pixel format {frame.format.name} cannot be read") from error
        self._converted.append((frame, picture))
        return picture

    def _frames(self, demand: Demand | None) -> Iterator[av.VideoFrame]:
        codec, packets, tick = self.stream.codec_context, self._packets(), self.clock.tick_seconds
        if demand and tick:
            skipper = Skipper(codec, self._second_codec, tick, self._jump_seconds, self._decode, demand, self.picture)
            return skipper.frames(packets)
        return (frame for packet in chain(packets, [None]) for frame in self._decode(codec, packet))

    def _second_codec(self) -> VideoCodecContext:
        """Another decoder of the track. It is shown the first packet, where encoders say what they need of it."""
        container, stream = self._open()
        with suppress(av.FFmpegError, IndexError):
            stream.codec_context.decode(next(container.demux(stream), None))
        return stream.codec_context

    def _decode(self, codec: VideoCodecContext, packet: av.Packet | None) -> list[av.VideoFrame]:
        self._codec = codec
        try:
            frames = codec.decode(packet)
        except av.FFmpegError:
            self._note_damage()
            self._failures += 1
            return []
        self._failures = 0
        return frames

    def _packets(self) -> Iterator[av.Packet]:
        """The track's packets, as far as they can be read."""
        try:
            for packet in self.container.demux(self.stream):
                if self._failures > _MAX_FAILURES:
                    return
                if packet.is_corrupt:
                    self._note_damage()
                if packet.size:  # an empty packet would end the decoding
                    yield packet
        except (av.FFmpegError, IndexError):  # PyAV raises IndexError when damage makes a new track appear
            self._note_damage()

    def _note_damage(self) -> None:
        if self.first_damage is None:
            self.first_damage = max(self.clock.seconds, 0)

    def damage_passed(self, seconds: float) -> tuple[str, ...]:
        """The warning of damage, once, for a reader who may stop before the last frame."""
        if self.first_damage is None or self._damage_told or seconds < self.first_damage + _DAMAGE_PASSED_SECONDS:
            return ()
        self._damage_told = True
        return (_DAMAGED.format(self.first_damage),)

    def warnings(self) -> tuple[str, ...]:
        read = self.clock.seconds + self.clock.step
        stated = stated_seconds(self.container, self.stream) or 0
        damage = self.first_damage
        found = []
        at_end = damage is not None and self.finished and read - damage < 8 * self.clock.step + self._jump_seconds
        if damage is not None and not at_end and not self._damage_told:
            found.append(_DAMAGED.format(damage))
        if self.finished and read < 0.95 * stated - 0.5:
            found.append(f"the file is cut short: {read:.1f} s of the {stated:.1f} s in its header were read and used")
        elif at_end:
            found.append(f"the file is cut short: the first {read:.1f} s were read and used")
        return tuple(found)

    def why_empty(self, start: float) -> str:
        if self.index < 0:
            return f"no frame of the video decodes: it is damaged, or past the limit of {MAX_SIDE} pixels a side"
        if self.finished:
            return f"the video ends at {self.clock.seconds:.1f} s, before the start at {start:g} s"
        return "the video has no frame between the start and the end that were asked for"


def _seek(container: InputContainer, stream: VideoStream, seconds: float) -> None:
    container.seek(int(seconds / (stream.time_base or 1)) + (stream.start_time or 0), stream=stream)


def _seek_target(path: Path, start: float) -> float | None:
    """A time to seek to that lands on a true key frame before `start`, or None if decoding must begin at the beginning.

    It is tried on a container of its own, because files without an index land late or nowhere, and cannot go back.
    """
    with open_video(path) as (container, stream), suppress(av.FFmpegError, IndexError):
        if stream.start_time is None or not stream.time_base:
            return None
        for seconds in (start - lead for lead in (0.2, 3, 15, 60) if lead < start):
            _seek(container, stream, seconds)
            packets = dropwhile(lambda packet: not packet.is_keyframe, container.demux(stream))
            frames, _ = start_afresh(stream.codec_context, packets)
            stamp = frames[0].best_effort_timestamp if frames else None
            if stamp is not None and (stamp - stream.start_time) * stream.time_base <= start:
                return seconds
    return None
