import os
import signal
from pathlib import Path

import matplotlib
import pytest
from hypothesis import settings

from gaitpipe.stages.segmentation.person.weights import FOLDER_VARIABLE, runtime_problem

NETWORK = Path(folder).resolve() if (folder := os.environ.get("GAITPIPE_TEST_NETWORK")) else None

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it, and so would our children
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def own_cache(tmp_path_factory):
    """No test sees the user's cache. The person network is missing unless a test asks for `network`."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MPLCONFIGDIR", matplotlib.get_cachedir())  # or its list of fonts is made anew
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.setenv(FOLDER_VARIABLE, str(tmp_path_factory.mktemp("no-network")))
        yield


@pytest.fixture
def network(monkeypatch):
    """The folder of the real person network, which `make test` fetches, made the default for this test."""
    if problem := runtime_problem():
        pytest.skip(problem)
    if NETWORK is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("GAITPIPE_TEST_NETWORK names no folder")
    monkeypatch.setenv(FOLDER_VARIABLE, str(NETWORK))
    return NETWORK
