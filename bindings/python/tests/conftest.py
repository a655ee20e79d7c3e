import warnings

import pytest
from common import TAGGER

import thaw


@pytest.fixture(autouse=True)
def own_world(tmp_path, monkeypatch):
    """Keeps the tests from the user's caches and repository, and from the hub."""
    for variable in ("XDG_CACHE_HOME", "HF_HOME", "HF_HUB_CACHE", "THAW_MODELS"):
        monkeypatch.setenv(variable, str(tmp_path / variable.lower()))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    warnings.simplefilter("ignore", thaw.Notice)


@pytest.fixture
def tagger():
    with thaw.Model.load(TAGGER) as model:
        yield model
