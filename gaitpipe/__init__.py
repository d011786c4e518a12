"""Gait recognition from raw video: silhouettes, gait energy images, joint DLDA and KNN.

Each name is imported when it is first used, so that a call pays only for the libraries it needs.
"""

from importlib import import_module
from typing import Any

_EXPORTS = {
    "api.demonstration": "demo",
    "api.enrolment": "enroll enroll_from",
    "api.identification": "identify",
    "api.notices": "Notice",
    "api.training": "train",
    "api.verification": "Verdict verify",
    "batch.convert": "gei",
    "config": "Settings load_settings",
    "errors": "GaitpipeError GalleryError InputError ModelError OutputError SettingsError",
    "evaluation.experiment": "evaluate",
    "pipeline": "process",
    "recognition.dlda": "DirectLDA",
    "recognition.gallery": "Gallery",
    "recognition.gallery_walks": "EnrolledWalk",
    "recognition.model": "Model",
    "records": "Candidate Cycle Frame Match Silhouette Walk",
    "simulation.samples": "sample_folder",
    "sources.video": "read_video",
    "stages.alignment": "align",
    "stages.background": "subtract_background",
    "stages.cycles": "detect_cycles",
    "stages.energy": "average",
    "stages.naming": "match",
    "stages.silhouettes": "extract_silhouettes",
    "stages.tracking": "track",
    "viewing.inspection": "inspect",
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names.split()}
__all__ = ["live", *sorted(_HOMES)]


def __getattr__(name: str) -> Any:
    if name == "live":
        return import_module("gaitpipe.live")
    if name not in _HOMES:
        raise AttributeError(f"module 'gaitpipe' has no attribute {name!r}")
    return getattr(import_module(f"gaitpipe.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
