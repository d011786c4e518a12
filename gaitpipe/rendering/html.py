"""Pages that are saved as one file: a template of `templates/`, with its style sheet and pictures inside it."""

import io
from base64 import b64encode
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from gaitpipe.records import Image
from gaitpipe.rendering.encoding import jpeg, png

if TYPE_CHECKING:
    from jinja2 import Environment
    from matplotlib.figure import Figure

PLOT_DPI = 150


def render_html(template: str, **values: Any) -> bytes:
    """The page in UTF-8. Every value is escaped, and one that the template uses but is not given is an error."""
    return _environment().get_template(template).render(values).encode(errors="backslashreplace")


def data_uri(picture: "Image | Figure") -> str:
    """The address that holds a picture: a BGR image as JPEG, and a grey image or a plot as PNG."""
    if not isinstance(picture, np.ndarray):
        picture.savefig(buffer := io.BytesIO(), format="png", dpi=PLOT_DPI, metadata={"Software": None})
        kind, data = "png", buffer.getvalue()
    else:
        kind, data = ("jpeg", jpeg(picture)) if picture.ndim == 3 else ("png", png(picture))
    return f"data:image/{kind};base64,{b64encode(data).decode()}"


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader("gaitpipe.rendering"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(data_uri=data_uri, thousands="{:,}".format)
    return environment
