"""The contact sheet: a sample of a folder's GEIs on one page, to see at a glance whether they are sound."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np

from gaitpipe.batch.export import SavedWalk, at_size
from gaitpipe.records import GEI_HEIGHT

COLUMNS, MAX_TILES = 10, 40
TILE_WIDTH, LINE_HEIGHT, LINE_CHARACTERS = 128, 14, 20


def contact_sheet(folder: Path, walks: Sequence[SavedWalk]) -> bytes:
    """A JPEG of walks taken evenly from the worst quality to the best, each above the end of its name."""
    ranked = sorted(walks, key=lambda walk: walk.quality or 0)
    chosen = np.linspace(0, len(ranked) - 1, min(len(ranked), MAX_TILES)).round().astype(int)
    height = GEI_HEIGHT + 3 * LINE_HEIGHT + 12
    sheet = np.zeros((-(-len(chosen) // COLUMNS) * height, min(len(chosen), COLUMNS) * TILE_WIDTH), np.uint8)
    for position, walk in enumerate(ranked[rank] for rank in chosen):
        row, column = divmod(position, COLUMNS)
        tile = sheet[row * height + 4 : (row + 1) * height, column * TILE_WIDTH : (column + 1) * TILE_WIDTH]
        name = walk.images[0].file
        with suppress(OSError, cv2.error):  # a file that has since been removed or spoilt leaves its tile black
            if (image := cv2.imdecode(np.fromfile(folder / name, np.uint8), cv2.IMREAD_GRAYSCALE)) is not None:
                tile[:GEI_HEIGHT] = at_size(image, (GEI_HEIGHT, TILE_WIDTH))
        name = name.removesuffix(".png").encode("ascii", "replace").decode()
        lines = [name[-2 * LINE_CHARACTERS : -LINE_CHARACTERS], name[-LINE_CHARACTERS:]]
        lines.append("" if walk.quality is None else f"quality {walk.quality:.2f}")
        for number, line in enumerate(filter(None, lines), 1):
            cv2.putText(tile, line, (4, GEI_HEIGHT + number * LINE_HEIGHT), cv2.FONT_HERSHEY_SIMPLEX, 0.35, 190)
    return cv2.imencode(".jpg", sheet, [cv2.IMWRITE_JPEG_QUALITY, 90])[1].tobytes()
