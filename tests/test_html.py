"""The builder of saved pages."""

import numpy as np
from matplotlib.figure import Figure

from gaitpipe.rendering.html import data_uri, render_html


def test_values_are_escaped_and_the_style_sheet_is_inside():
    page = render_html("base.html", title="<script>\udcff").decode()
    assert "<h1>&lt;script&gt;\\udcff</h1>" in page
    assert "<script" not in page
    assert "system-ui" in page


def test_masks_and_plots_are_lossless_and_photographs_are_small():
    assert data_uri(np.zeros((4, 4), np.uint8)).startswith("data:image/png;base64,iVBOR")
    assert data_uri(Figure((1, 1))).startswith("data:image/png;base64,iVBOR")
    assert data_uri(np.zeros((4, 4, 3), np.uint8)).startswith("data:image/jpeg;base64,/9j/")
