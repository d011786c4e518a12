"""Opening a local video file, and naming the cause when it cannot be opened."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import cast

import av
from av.container import Flags, InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from gaitpipe.errors import InputError
from gaitpipe.files import is_there
from gaitpipe.sources.pictures import MAX_SIDE, check_size

# FFmpeg chooses a reader by a file's content, and those for playlists (hls, dash, concat, sdp) open whatever the file
# names. Only readers of self-contained files are allowed, with sound files so that the error can name them.
_READERS = (
    "mov,matroska,avi,mpegts,mpeg,flv,live_flv,asf,ogg,mxf,nut,ivf,rm,dv,wtv,dhav,ifv,gif,apng,yuv4mpegpipe,"
    "h261,h263,h264,hevc,vvc,av1,obu,m4v,mpegvideo,vc1,mjpeg,mpjpeg,jpeg_pipe,wav,mp3,aac,flac"
)
_SIZE_LIMIT = {"max_pixels": str((MAX_SIDE + 64) ** 2)}  # decoders count their padding
_MADE_UP_TIMESTAMPS = cast(int, Flags.gen_pts.value)  # PyAV asks for them, and H.264 in AVI gets them out of order
_LOCAL_ONLY = {"protocol_whitelist": "file", "format_whitelist": _READERS}
_PICTURE_BRANDS = {b"avif": "AVIF"} | dict.fromkeys((b"heic", b"heix", b"heim", b"heis", b"mif1"), "HEIC")


def picture_format(head: bytes) -> str | None:
    """The format's name, if these first 12 bytes begin a still picture that is boxed as an MP4 is."""
    return _PICTURE_BRANDS.get(head[8:12]) if head[4:8] == b"ftyp" else None


@contextmanager
def open_video(path: Path) -> Iterator[tuple[InputContainer, VideoStream]]:
    """Open a file and choose its video track, passing over sound, cover pictures and thumbnails."""
    try:
        if not path.is_file():
            raise InputError("it is not a regular file" if is_there(path) else "there is no such file")
        with path.open("rb") as file:
            if name := picture_format(file.read(12)):
                raise InputError(f"it is a still picture ({name}), and one picture is not a walk; give a video")
        # The prefix keeps a colon in the name from being read as a protocol.
        container = av.open(f"file:{path}", options=_LOCAL_ONLY | _SIZE_LIMIT)
    except (OSError, av.FFmpegError) as error:  # FFmpeg reports some damage as a fault of the disk or of permissions
        raise InputError(_diagnose(path)) from error
    with container:
        container.flags &= ~_MADE_UP_TIMESTAMPS
        stream = _choose_stream(container)
        check_size(stream.codec_context.width, stream.codec_context.height)
        stream.codec_context.options, stream.codec_context.thread_count = dict(_SIZE_LIMIT), 1
        yield container, stream


def frame_rate(stream: VideoStream) -> float:
    """The rate that the header claims. It serves only where timestamps are missing, and for estimates."""
    rates = (stream.guessed_rate, stream.average_rate, stream.codec_context.framerate)
    return next((float(rate) for rate in rates if rate and 0.1 <= rate < 1000), 25.0)


def stated_seconds(container: InputContainer, stream: VideoStream) -> float | None:
    """The video's length as its header states it, which may be wrong."""
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    # Matroska states when each track ends. The container's own duration is that of the longest, which may be sound.
    start = float((stream.start_time or 0) * (stream.time_base or 0))
    if end := re.fullmatch(r"(\d{1,6}):(\d\d):(\d\d\.\d+)", stream.metadata.get("DURATION", "")):
        return 3600 * int(end[1]) + 60 * int(end[2]) + float(end[3]) - start
    return container.duration / av.time_base - start if container.duration and len(container.streams) == 1 else None


def _choose_stream(container: InputContainer) -> VideoStream:
    stills = Disposition.attached_pic | Disposition.timed_thumbnails
    videos = [stream for stream in container.streams.video if not stream.disposition & stills]
    if not videos:
        raise InputError("the file holds sound but no video" if container.streams.audio else "the file holds no video")
    decodable = [stream for stream in videos if stream.codec_context is not None]
    if not decodable:
        raise InputError("the video is in a codec that cannot be decoded; convert it to H.264")
    return max(decodable, key=lambda stream: (stream.frames != 1, stream.codec_context.width))


def _diagnose(path: Path) -> str:
    try:
        with path.open("rb") as file:
            head = file.read(512)
    except OSError as error:
        return f"the file cannot be read: {error.strerror}"
    text = head.lstrip().lower()
    if not head:
        return "the file is empty"
    if text.startswith((b"#extm3u", b"ffconcat", b"v=0", b"[playlist]")) or b"<mpd" in text:
        return "the file is a playlist, and playlists are not followed; give the video files themselves"
    if text.startswith(b"<"):
        return "the file is a web page, not a video; download it again"
    if text.startswith(b"version https://git-lfs"):
        return "the file is a Git LFS pointer, not a video; run `git lfs pull`"
    if head[4:8] == b"ftyp":
        return "the file's index (its moov atom) is missing or damaged, as when a recording or a copy is interrupted"
    return "the file is not a video, or its header is damaged"
