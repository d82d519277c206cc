"""The tests use the package that `make` has put together. Those named test_torch_* need `make test-full`."""

import importlib.util
import os
import sys
from pathlib import Path

import pytest

PACKAGES = (Path(__file__).parents[2] / os.environ.get("WAVESMITH_BUILD", "build") / "python").resolve()
sys.path.insert(0, str(PACKAGES))


def pytest_ignore_collect(collection_path, config):
    """A sanitized library cannot be loaded into a plain Python."""
    if config.option.markexpr.startswith("sanitize"):
        return True
    return collection_path.name.startswith("test_torch_") and not importlib.util.find_spec("torch") or None


@pytest.fixture(scope="session")
def packages():
    return PACKAGES
