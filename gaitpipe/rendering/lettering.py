"""Names in any script as small images. OpenCV's own font lacks most scripts."""

from contextlib import suppress
from functools import lru_cache

import numpy as np
from PIL import Image as Pillow
from PIL import ImageDraw, ImageFont

from gaitpipe.records import Image

_BUNDLED = "DejaVu Sans"
_MAX_CHARACTERS = 40
_LINE_HEIGHT = 1.35  # font sizes


@lru_cache(maxsize=256)
def lettering(text: str, pixels: int) -> Image:
    """How much ink each pixel of one line of text has, from 0 to 255. `pixels` is the font size.

    A long text loses its middle. A character that no installed font has is spelt as its code point, so that names
    can still be told apart.
    """
    text = text if len(text) <= _MAX_CHARACTERS else f"{text[: _MAX_CHARACTERS - 13]}...{text[-10:]}"
    size = (len(text) + 1) * 4 * pixels, round(_LINE_HEIGHT * pixels)
    ink = (_plain if text.isascii() and text.isprintable() else _shaped)(text, pixels, size)
    return ink[:, : np.flatnonzero(ink.any(axis=0)).max(initial=0) + pixels // 3 + 1].copy()


def _plain(text: str, pixels: int, size: tuple[int, int]) -> Image:
    """Pillow's own font has only ASCII, but spares the import of matplotlib, which takes as long as a short video."""
    image = Pillow.new("L", size)
    font = ImageFont.load_default(pixels)
    ImageDraw.Draw(image).text((pixels // 3, pixels), text, 255, font, "ls", stroke_width=0.2)
    return np.asarray(image)


def _shaped(text: str, pixels: int, size: tuple[int, int]) -> Image:
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    families, missing = _fonts_for(text)
    text = "".join(f"[{ord(character):04X}]" if character in missing else character for character in text)
    canvas = FigureCanvasAgg(Figure((size[0] / 72, size[1] / 72), 72, facecolor="black"))
    margin = pixels / 3 / size[0]
    canvas.figure.text(margin, 0.25, text, family=families, size=pixels, color="white", parse_math=False, usetex=False)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())[..., 0]


def _fonts_for(text: str) -> tuple[list[str], set[str]]:
    """The families that between them cover the text, and the characters that none has."""
    from matplotlib import font_manager
    from matplotlib.ft2font import FT2Font

    def lacking(font: FT2Font, characters: set[str]) -> set[str]:
        return {character for character in characters if not font.get_char_index(ord(character))}

    families = [_BUNDLED]
    missing = lacking(FT2Font(font_manager.findfont(_BUNDLED)), set(text))
    # The disk is searched because matplotlib's cached list leaves out fonts that were installed after it was made.
    for path in sorted(font_manager.findSystemFonts()) if missing else ():
        with suppress(OSError, RuntimeError):  # a damaged font, or one of bitmaps alone
            font = FT2Font(path)
            if (left := lacking(font, missing)) != missing and font.scalable and "Last" not in font.family_name:
                font_manager.fontManager.addfont(path)
                families.append(font.family_name)
                missing = left
        if not missing:
            break
    return families, missing
