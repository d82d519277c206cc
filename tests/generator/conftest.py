import pytest
from workspace import Workspace


@pytest.fixture
def work(wavesmith, tmp_path):
    return Workspace(wavesmith, tmp_path)
