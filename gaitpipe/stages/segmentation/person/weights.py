"""The person network's two files: where they are kept, and whether they can be run here."""

import hashlib
import os
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from gaitpipe.config import Settings
from gaitpipe.errors import NetworkError

FOLDER_VARIABLE = "GAITPIPE_NETWORK_FOLDER"
RUNTIME = "ai_edge_litert"


class WeightsFile(NamedTuple):
    """One of Google's MediaPipe pose models. `generation` names this version of it on the publisher's server."""

    name: str
    size: int
    sha256: str
    generation: int

    def matches(self, content: bytes) -> bool:
        return hashlib.sha256(content).hexdigest() == self.sha256

    def read(self, folder: Path) -> bytes | None:
        """The file's content, if `folder` holds it undamaged."""
        try:
            with (folder / self.name).open("rb") as file:
                content = file.read(self.size + 1)
        except OSError:
            return None
        return content if self.matches(content) else None

    def is_in(self, folder: Path) -> bool:
        """Whether `folder` holds a file of its name and size. The hash is checked when it is read."""
        try:
            return (folder / self.name).stat().st_size == self.size
        except OSError:
            return False


LANDMARKER = WeightsFile(
    "pose_landmark_full.tflite",
    6_440_512,
    "e9a5c5cb17f736fafd4c2ec1da3b3d331d6edbe8a0d32395855aeb2cdfd64b9f",
    1661875894245786,
)
DETECTOR = WeightsFile(
    "pose_detection.tflite",
    2_959_046,
    "9ba9dd3d42efaaba86b4ff0122b06f29c4122e756b329d89dca1e297fd8f866c",
    1678737489600422,
)
FILES = (LANDMARKER, DETECTOR)


def network_folder(settings: Settings) -> Path:
    """The folder that the settings name, or else the environment, or else one in the user's cache."""
    if chosen := settings.segmentation.network_folder or os.environ.get(FOLDER_VARIABLE):
        return Path(os.path.expanduser(chosen))  # noqa: PTH111, as Path's own raises for an unknown user
    from platformdirs import user_cache_path

    return user_cache_path("gaitpipe", appauthor=False) / "person-network"


def runtime_problem() -> str | None:
    if find_spec(RUNTIME):
        return None
    return "the person network needs the package ai-edge-litert, which is not installed or not made for this Python"


def network_problem(settings: Settings) -> str | None:
    """Why the network cannot be run and what to do about it, or None if it can. The runtime is not imported."""
    folder = network_folder(settings)
    if all(file.is_in(folder) for file in FILES):
        return runtime_problem()
    return runtime_problem() or missing_from(folder)


def missing_from(folder: Path) -> str:
    return f"the person network is missing from {folder} or damaged; run `gaitpipe download`"


def require_network(settings: Settings) -> None:
    """Raise NetworkError if the settings ask for the person segmenter alone, and it cannot be run."""
    if settings.segmentation.segmenter == "person" and (problem := network_problem(settings)):
        raise NetworkError(problem)
