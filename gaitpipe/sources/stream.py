"""Network cameras, through PyAV."""

import math
import re
import threading
import time
from collections.abc import Generator, Iterator

import av
from av.container import InputContainer

from gaitpipe.errors import InputError
from gaitpipe.sources.live import LiveFrame, live_frame_maker, paced

SCHEMES = ("rtsp", "rtsps", "http", "https")
OPTIONS = {
    "protocol_whitelist": "rtsp,rtsps,rtp,http,https,httpproxy,tcp,tls,crypto",
    "format_whitelist": "rtsp,hls,mpegts,mov,matroska,flv,live_flv,asf,avi,ogg,mpjpeg,mjpeg,jpeg_pipe,h264,hevc,aac",
    "rtsp_transport": "tcp",  # lost UDP packets smear the picture, and a smear is foreground
    "allowed_media_types": "video",
    "analyzeduration": "500000",  # microseconds
    "fpsprobesize": "0",
}
UNTIMED_FORMATS = {"mpjpeg", "mjpeg", "jpeg_pipe", "h264", "hevc"}  # FFmpeg stamps these at 25 fps, whatever their rate
MAX_LAG_SECONDS = 1.0


def without_secrets(url: str) -> str:
    """The address as it may be shown: no user, password or query, even if they hold unescaped punctuation."""
    scheme, rest = re.fullmatch(r"([A-Za-z][\w+.-]*:/+)?(.*)", url, re.DOTALL).groups("")  # type: ignore[union-attr]
    before, _, rest = rest.rpartition("@")
    if re.search(r"/.*[?=]", before, re.DOTALL):  # the @ may itself be in a query's password: no part is surely public
        return f"{scheme}…"
    # Some cameras take `/user=admin&password=secret` as a path, so all from the first `=` goes as a query does.
    return scheme + re.sub(r"([?#=]).*", r"\1…", rest, flags=re.DOTALL)


class Backlog:
    """Decides which packets to skip when decoding falls behind the camera. It can resume only at a key frame."""

    def __init__(self) -> None:
        self.min_lag = math.inf
        self.skipping_since: float | None = None

    def skips(self, seconds: float, now: float, keyframe: bool) -> bool:
        lag = now - seconds
        self.min_lag = min(self.min_lag, lag)
        late = lag - self.min_lag > MAX_LAG_SECONDS
        if self.skipping_since is None:
            self.skipping_since = now if late else None
        elif keyframe and (not late or now - self.skipping_since > MAX_LAG_SECONDS):
            # Skipping takes no time, so a lag that outlasts it is no backlog: the camera's clock has slipped.
            self.min_lag, self.skipping_since = lag if late else self.min_lag, None
        return self.skipping_since is not None


def read_stream(url: str, stall_seconds: float, stop: threading.Event) -> Generator[LiveFrame]:
    """Yield the shots of one connection. It raises InputError when that drops, unless the address is a recording's."""
    name, container = without_secrets(url), None
    try:
        with av.open(url, options=OPTIONS, timeout=stall_seconds) as container:
            if not container.streams.video or container.streams.video[0].codec_context is None:
                raise InputError(f"{name} sends no video that can be decoded")
            recorded = bool(container.duration)
            if recorded or container.format.name == "hls":  # these arrive faster than they were filmed
                yield from paced(_shots(container, stall_seconds, None, stop), stop)
            else:
                yield from _shots(container, stall_seconds, Backlog(), stop)
    # FFmpeg's own messages quote the whole address, so they are neither repeated nor chained.
    except av.error.ExitError:
        raise InputError(f"{name} sent nothing for {stall_seconds:g} seconds") from None
    except av.FFmpegError as error:
        fault = f"cannot open {name}" if container is None else f"{name} broke off"
        raise InputError(f"{fault}: {error.strerror}") from None
    if not recorded:
        raise InputError(f"{name} ended the stream")


def _shots(
    container: InputContainer, longest_step: float, backlog: Backlog | None, stop: threading.Event
) -> Iterator[LiveFrame]:
    stream = container.streams.video[0]
    stream.codec_context.thread_type = "SLICE"  # each frame thread would add a frame of delay
    shot = live_frame_maker(float(stream.sample_aspect_ratio or 1))
    timed = container.format.name not in UNTIMED_FORMATS
    seconds, last_stamp, last_arrival = 0.0, None, time.perf_counter()
    for packet in container.demux(stream):
        if stop.is_set():
            return
        if backlog and timed and packet.dts is not None and packet.time_base:
            sent = float(packet.dts * packet.time_base)
            if backlog.skips(sent, time.perf_counter(), packet.is_keyframe):
                continue
        try:
            frames = stream.decode(packet)
        except av.error.InvalidDataError:  # joined in the middle of a group of pictures, or a damaged packet
            continue
        for frame in frames:
            stamp, arrival = frame.time if timed else None, time.perf_counter()
            step = stamp - last_stamp if stamp is not None and last_stamp is not None else 0.0
            seconds += step if 0 < step <= longest_step else arrival - last_arrival
            last_stamp, last_arrival = stamp, arrival
            yield shot(seconds, frame)
