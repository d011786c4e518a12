"""A small moving pattern, and ways to save it."""

from fractions import Fraction

import av
import cv2
import numpy as np

SIZE = (96, 64)
QUALITY = {
    "libx264": {"crf": "12"},
    "libx265": {"crf": "12", "x265-params": "log-level=none"},
    "libvpx-vp9": {"crf": "12"},
}


def pattern(number, size=SIZE):
    """A smooth BGR image with no symmetry, and a white bar that moves with `number`."""
    x, y = np.meshgrid(np.linspace(0, 1, SIZE[0]), np.linspace(0, 1, SIZE[1]))
    image = np.dstack([200 * x, 160 * y, 220 * (1 - x) * y]).astype(np.uint8)
    image[8:28, 2 * number % 80 :][:, :12] = 255
    return cv2.resize(image, size, interpolation=cv2.INTER_LINEAR)


def save(path, images=None, codec="libx264", pix_fmt="yuv420p", fps=25, ticks=None, prepare=None, **options):
    """Encode images. `prepare(container)` may add tracks first, and `options` are attributes of the codec."""
    images = [pattern(n) for n in range(12)] if images is None else images
    with av.open(f"file:{path}", "w", container_options=options.pop("container", {})) as container:
        finish = prepare(container) if prepare else None
        stream = container.add_stream(codec, fps, {"g": "10", **QUALITY.get(codec, {})})
        stream.codec_context.height, stream.codec_context.width = images[0].shape[:2]
        stream.codec_context.pix_fmt = pix_fmt
        if "display" in options:
            stream.set_display_rotation(*options.pop("display"))
        for name, value in options.items():
            setattr(stream.codec_context, name, value)
        if finish:
            finish()
        for number, image in enumerate(images):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "bgr24")
            if pix_fmt == "pal8":
                palette, indices = np.unique(image.reshape(-1, 3) // 20 * 20 + 10, axis=0, return_inverse=True)
                argb = np.full((256, 4), 255, np.uint8)
                argb[: len(palette), 1:] = palette[:, ::-1]
                frame = av.VideoFrame.from_ndarray((indices.astype(np.uint8).reshape(image.shape[:2]), argb), "pal8")
            elif "yuv" in pix_fmt:
                levels = 2 if "j" in pix_fmt else options.get("color_range", 1)
                frame = frame.reformat(format=pix_fmt, dst_colorspace="ITU601", dst_color_range=levels)
            frame.pts, frame.time_base = ticks[number] if ticks else number, Fraction(1, fps)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def add_sound(container):
    stream = container.add_stream("aac", 8000, layout="mono")

    def finish():
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 32000), np.float32), "fltp", "mono")
        frame.sample_rate, frame.pts = 8000, 0
        container.mux(stream.encode(frame) + stream.encode())

    return finish
