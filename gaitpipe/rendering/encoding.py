"""Images as PNG, JPEG and H.264 video that browsers play."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import cv2
from av.video.reformatter import ColorRange, Colorspace

from gaitpipe.errors import OutputError
from gaitpipe.files import written_whole
from gaitpipe.records import Image

JPEG_QUALITY = 82


def png(image: Image) -> bytes:
    return cv2.imencode(".png", image)[1].tobytes()


def jpeg(image: Image) -> bytes:
    return cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY))[1].tobytes()


@contextmanager
def video_writer(
    path: Path, fps: float | None = None, crf: int = 23, preset: str = "veryfast"
) -> Iterator[Callable[[Image, float], None]]:
    """Yield a function that takes an image and its time. All images have one size, and an odd row or column is lost.

    Times are kept to the frame at `fps`, or without it to the millisecond. The file appears only if all goes well.
    """
    tick = 1 / Fraction(fps or 1000).limit_denominator(1001)
    index_first = {"movflags": "+faststart"} if path.suffix.lower() in (".mp4", ".mov") else {}
    with written_whole(path) as partial:
        try:
            with av.open(f"file:{partial}", "w", container_options=index_first) as container:
                options = {"crf": str(crf), "preset": preset}
                stream = container.add_stream("libx264", 1 / tick if fps else 25, options, time_base=tick)
                stream.codec_context.colorspace, stream.codec_context.color_range = Colorspace.ITU601, ColorRange.MPEG
                stream.codec_context.thread_count = 1  # the bytes then depend on nothing but the images
                last = -1

                def write(image: Image, seconds: float) -> None:
                    nonlocal last
                    height, width = image.shape[0] & ~1, image.shape[1] & ~1
                    if last < 0:
                        stream.codec_context.width, stream.codec_context.height = width, height
                    planes: Image = cv2.cvtColor(image[:height, :width], cv2.COLOR_BGR2YUV_I420)
                    frame = av.VideoFrame.from_numpy_buffer(planes, "yuv420p")
                    last = max(round(seconds / tick), last + 1)
                    frame.pts, frame.time_base = last, tick
                    container.mux(stream.encode(frame))

                yield write
                if last < 0:
                    raise OutputError(f"cannot write {path}: there are no frames")
                container.mux(stream.encode())
        except av.FFmpegError as error:
            raise OutputError(f"cannot write {path}: {error.strerror}") from error
