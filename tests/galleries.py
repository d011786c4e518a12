"""Simulated walks, small models, and the command line run in this process."""

import io
import json
import os
from contextlib import redirect_stderr, redirect_stdout
from functools import cache
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import pytest

from gaitpipe import cli
from gaitpipe.config import DEFAULTS
from gaitpipe.models.training import fit_model
from gaitpipe.records import Walk
from gaitpipe.simulation.geis import simulate_gei
from gaitpipe.simulation.people import Person


@cache
def walk_of(person, number=0):
    return Walk(simulate_gei(Person.seeded(person), walk=number))


def noise_walks(count, seed=0):
    """Walks that do not compress, for filling pages."""
    return [Walk(gei) for gei in np.random.default_rng(seed).integers(0, 256, (count, 128, 88), np.uint8)]


@cache
def small_model(first=20):
    people = [person for person in range(first, first + 6) for _ in range(4)]
    geis = np.array([walk_of(person, index % 4).gei for index, person in enumerate(people)])
    return fit_model(geis, list(map(str, people)), "dlda")


def nearest(gallery, walk):
    return gallery.matcher().match(walk, DEFAULTS.matching).candidates[0]


class Ran(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]

    def column(self, key):
        return [line[key] for line in self.lines]


def run(*words):
    out, err = io.StringIO(), io.StringIO()
    with patch.dict(os.environ), redirect_stdout(out), redirect_stderr(err), pytest.raises(SystemExit) as ended:
        cli.main(list(map(str, words)))
    return Ran(ended.value.code or 0, out.getvalue(), err.getvalue())
