"""Moved to `doubts`."""

from gaitpipe.matching.doubts import two_people as two_people
from gaitpipe.matching.doubts import unlike
from gaitpipe.models.model import Model
from gaitpipe.records import Walk


def alike(a: Walk, b: Walk, model: Model) -> bool:
    return not unlike(model, a, [b])
