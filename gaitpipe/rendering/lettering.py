"""Names in any script as small images. OpenCV's own font lacks most scripts, so matplotlib sets the text."""

from contextlib import suppress
from functools import lru_cache

import numpy as np
from matplotlib import font_manager
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font

from gaitpipe.records import Image

_BUNDLED = "DejaVu Sans"
_MOST_CHARACTERS = 32


@lru_cache(maxsize=256)
def lettering(text: str, pixels: int) -> Image:
    """How much ink each pixel of one line of text has, from 0 to 255. `pixels` is the font size.

    A character that no installed font has is spelt as its code point, so that names can still be told apart.
    """
    text = text if len(text) <= _MOST_CHARACTERS else text[: _MOST_CHARACTERS - 1] + "…"
    families, missing = _fonts_for(text)
    text = "".join(f"[{ord(character):04X}]" if character in missing else character for character in text)
    canvas = FigureCanvasAgg(Figure(((len(text) + 1) * 2 * pixels / 72, 1.5 * pixels / 72), 72, facecolor="black"))
    margin = pixels / 3 / canvas.get_width_height()[0]
    canvas.figure.text(margin, 0.27, text, family=families, size=pixels, color="white", parse_math=False, usetex=False)
    canvas.draw()
    ink = np.asarray(canvas.buffer_rgba())[..., 0]
    return ink[:, : np.flatnonzero(ink.any(axis=0)).max(initial=0) + pixels // 3 + 1].copy()


def _fonts_for(text: str) -> tuple[list[str], set[str]]:
    """The families that between them cover the text, and the characters that none has."""
    families = [_BUNDLED]
    missing = _lacking(FT2Font(font_manager.findfont(_BUNDLED)), set(text))
    # The disk is searched because matplotlib's cached list leaves out fonts that were installed after it was made.
    for path in sorted(font_manager.findSystemFonts()) if missing else ():
        with suppress(OSError, RuntimeError):  # a damaged font, or one of bitmaps alone
            font = FT2Font(path)
            if (left := _lacking(font, missing)) != missing and font.scalable and "Last" not in font.family_name:
                font_manager.fontManager.addfont(path)
                families.append(font.family_name)
                missing = left
        if not missing:
            break
    return families, missing


def _lacking(font: FT2Font, characters: set[str]) -> set[str]:
    return {character for character in characters if not font.get_char_index(ord(character))}
