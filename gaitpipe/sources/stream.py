"""Network cameras, through PyAV."""

import math
import re
import threading
import time
from collections.abc import Generator, Iterator
from urllib.parse import urlsplit

import av
from av.container import InputContainer

from gaitpipe.config import LiveSettings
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
    "http_persistent": "0",  # which needs FFmpeg's own connections for the segments of a playlist
}
UNTIMED_FORMATS = {"mpjpeg", "mjpeg", "jpeg_pipe", "h264", "hevc"}  # FFmpeg stamps these at 25 fps, whatever their rate
MAX_LAG_SECONDS = 1.0
_ENCODING_ADVICE = "percent-encode a password's punctuation: # is %23, / is %2F, ? is %3F, @ is %40 and [ is %5B"


def without_secrets(url: str) -> str:
    """The address as it may be shown: no user, password or query, even if they hold unescaped punctuation."""
    scheme, rest = re.fullmatch(r"([A-Za-z][\w+.-]*:/+)?(.*)", url, re.DOTALL).groups("")  # type: ignore[union-attr]
    before, _, rest = rest.rpartition("@")
    if re.search(r"/.*[?=]", before, re.DOTALL):  # the @ may itself be in a query's password: no part is surely public
        return f"{scheme}…"
    # Some cameras take `/user=admin&password=secret` as a path, so all from the first `=` goes as a query does.
    return scheme + re.sub(r"([?#=]).*", r"\1…", rest, flags=re.DOTALL)


def check_address(url: str) -> None:
    """Refuse an address whose password would be read as a port and a path, before any of it is sent anywhere."""
    server, rest = _split(url)
    port = re.search(r":([^:@\]]*)\Z", server)
    try:
        urlsplit(url)
    except ValueError:
        raise InputError(f"the address {without_secrets(url)} is malformed; {_ENCODING_ADVICE}") from None
    if "@" in rest and ((port and not port[1].isdecimal()) or rest.startswith("#")):
        raise InputError(f"the address {without_secrets(url)} is malformed; {_ENCODING_ADVICE}")


def _split(url: str) -> tuple[str, str]:
    """What a URL parser takes for the user, password, host and port, and all that follows."""
    after_scheme = url.partition("://")[2]
    server = re.split(r"[/?#]", after_scheme)[0]
    return server, after_scheme[len(server) :]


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


def read_stream(url: str, settings: LiveSettings, stop: threading.Event) -> Generator[LiveFrame]:
    """Yield the frames of one connection. It raises InputError when that drops, unless the address is a recording's."""
    from gaitpipe.sources import tls  # here, so that reading files does not pay for ssl

    name, container, stall_seconds = without_secrets(url), None, settings.stall_seconds
    options = OPTIONS | tls.tls_options(url, settings.trusted_certificate, stall_seconds)  # http may redirect to https
    try:
        opener = tls.playlist_opener(url, options, stall_seconds)
        with av.open(url, options=options, timeout=stall_seconds, io_open=opener) as container:
            if not container.streams.video or container.streams.video[0].codec_context is None:
                raise InputError(f"{name} sends no video that can be decoded")
            recorded = bool(container.duration)
            if recorded or container.format.name == "hls":  # these arrive faster than they were filmed
                yield from paced(_live_frames(container, stall_seconds, None, stop), stop)
            else:
                yield from _live_frames(container, stall_seconds, Backlog(), stop)
    # FFmpeg's own messages quote the whole address, so they are neither repeated nor chained.
    except av.error.ExitError:
        raise InputError(f"{name} sent nothing for {stall_seconds:g} seconds") from None
    except (av.FFmpegError, OSError) as error:
        if container is not None:
            raise InputError(f"{name} broke off: {error.strerror}") from None
        cause = tls.certificate_fault(url, options, stall_seconds) or error.strerror
        advice = f"; {_ENCODING_ADVICE}" if "@" in _split(url)[1] else ""
        raise InputError(f"cannot open {name}: {cause}{advice}") from None
    if not recorded:
        raise InputError(f"{name} ended the stream")


def _live_frames(
    container: InputContainer, longest_step: float, backlog: Backlog | None, stop: threading.Event
) -> Iterator[LiveFrame]:
    stream = container.streams.video[0]
    stream.codec_context.thread_type = "SLICE"  # each frame thread would add a frame of delay
    live_frame = live_frame_maker(float(stream.sample_aspect_ratio or 1))
    timed = container.format.name not in UNTIMED_FORMATS
    seconds, last_stamp, last_arrival = 0.0, None, time.perf_counter()
    for packet in container.demux(stream):
        if stop.is_set():
            return
        if backlog and timed and packet.dts is not None and packet.time_base:
            sent = float(packet.dts * packet.time_base)
            if backlog.skips(sent, time.perf_counter(), packet.is_keyframe):
                # Where the next key frame is only the start of a refresh, a fresh decoder waits for a whole picture.
                stream.codec_context.flush_buffers()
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
            yield live_frame(seconds, frame)
