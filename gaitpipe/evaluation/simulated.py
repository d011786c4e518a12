"""A simulated data set in CASIA-B's layout, for trying the protocols at full size without the database.

python -m gaitpipe.evaluation.simulated FOLDER [PEOPLE]
"""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
from tqdm import tqdm

from gaitpipe.datasets.layouts import CASIA_B, Label
from gaitpipe.files import written_whole
from gaitpipe.records import Image
from gaitpipe.simulation.geis import simulate_gei
from gaitpipe.simulation.people import Condition, Person

FIRST_SEED = 1000  # the built-in model's people have seeds from a million
_CONDITIONS: dict[str, Condition] = {"nm": "normal", "bg": "bag", "cl": "coat"}


def simulated_geis(
    people: int = 124, sequences: Sequence[str] = CASIA_B.sequences, views: Sequence[str] = CASIA_B.views
) -> Iterator[tuple[Label, Image]]:
    """People are named sim001 onward, so that they are never taken for the database's."""
    for number in range(1, people + 1):
        person = Person.seeded(FIRST_SEED + number)
        for sequence in sequences:
            condition, walk = CASIA_B.condition(sequence), CASIA_B.sequences.index(sequence)
            for view in views:
                gei = simulate_gei(person, int(view), _CONDITIONS[condition], walk)
                yield Label(f"sim{number:03d}", sequence, view, condition), gei


def write_simulated(folder: Path, people: int = 124) -> None:
    total = people * len(CASIA_B.sequences) * len(CASIA_B.views)
    for label, gei in tqdm(simulated_geis(people), total=total, unit=" GEIs", disable=None):
        with written_whole(folder / label.person / label.sequence / f"{int(label.view):03d}.png") as partial:
            partial.write_bytes(cv2.imencode(".png", gei)[1].tobytes())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Write simulated GEIs in CASIA-B's layout.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("people", type=int, nargs="?", default=124)
    write_simulated(**vars(parser.parse_args()))
