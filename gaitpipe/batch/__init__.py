"""Many inputs at once, on local processes or a Dask cluster: read to walks, or converted to folders of GEIs."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gaitpipe.batch.reading import Reading, read_inputs

__all__ = ["Reading", "read_inputs"]


def __getattr__(name: str) -> Any:
    """Import on first use: finding inputs reads `batch.manifest`, and must not pull in the pipeline."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("gaitpipe.batch.reading"), name)
