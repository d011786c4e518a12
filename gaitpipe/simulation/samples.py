"""The sample videos: where they are, who is in them, and the command that renders them.

python -m gaitpipe.simulation.samples sample_videos
"""

import sys
from pathlib import Path
from typing import NamedTuple

from gaitpipe.errors import GaitpipeError

SEEDS = {"ada": 11, "bo": 12, "chen": 13, "dara": 14, "stranger": 15}
ENROLLED_VIEWS = {"side": 90, "diagonal": 54, "front": 0}
PROBE_VIEWS = {"ada-side": 270, "bo-diagonal": 306, "chen-front": 0, "dara-side": 100, "stranger-side": 90}


class Clip(NamedTuple):
    """A sample video of one person, who is None for the stranger. `enrolled` marks the clips to enrol from."""

    path: Path
    person: str | None
    enrolled: bool


def sample_folder() -> Path:
    """The folder that holds `enroll/<person>/` and `identify/`, in an installed package or in a checkout."""
    package = Path(__file__).resolve().parents[1]
    for parent in (package, package.parent):
        if (parent / "sample_videos").is_dir():
            return parent / "sample_videos"
    raise GaitpipeError("the sample videos are missing from this installation; install gaitpipe again")


def sample_clips(folder: Path | None = None) -> list[Clip]:
    """The clips for enrolling, then those to identify."""
    folder = folder or sample_folder()
    people = [name for name in SEEDS if name != "stranger"]
    clips = [Clip(folder / "enroll" / name / f"{view}.mp4", name, True) for name in people for view in ENROLLED_VIEWS]
    for stem in PROBE_VIEWS:
        name = stem.partition("-")[0]
        clips.append(Clip(folder / "identify" / f"{stem}.mp4", name if name in people else None, False))
    return clips


def render_samples(folder: Path) -> None:
    """Render every clip. The probes are other walks, in another hall and in clothes of another colour."""
    import numpy as np

    from gaitpipe.simulation.camera import Camera
    from gaitpipe.simulation.people import Person
    from gaitpipe.simulation.scenery import caption
    from gaitpipe.simulation.scenes import Scene
    from gaitpipe.simulation.walkers import passing

    camera = Camera(size=(640, 360))
    for number, (path, name, enrolled) in enumerate(sample_clips(folder)):
        view = (ENROLLED_VIEWS if enrolled else PROBE_VIEWS)[path.stem]
        person = Person.seeded(SEEDS[name or "stranger"]).another_walk(np.random.default_rng(number))
        walker = passing(person, view)
        if not enrolled:
            walker = walker.wearing(top=(60, 60 + 20 * (number % 3), 160 - 40 * (number % 4)))
        scene = Scene((walker,), camera, seed=2 if enrolled else 4, noise=3, overlays=(caption("SIMULATED"),))
        scene.write(path, crf=23, preset="slow")


if __name__ == "__main__":
    render_samples(Path(sys.argv[1] if len(sys.argv) > 1 else "sample_videos"))
