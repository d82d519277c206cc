"""A pytest plugin that runs as many tests as a time allows, in an order that differs from commit to commit."""

import hashlib
import time

import pytest

DEADLINE = pytest.StashKey[float]()


def pytest_addoption(parser):
    parser.addoption("--rotation", required=True, help="what decides the order, such as a commit's hash")
    parser.addoption("--rotation-seconds", type=float, required=True, help="no test starts after this long")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    items.sort(key=lambda item: hashlib.sha256(f"{config.option.rotation} {item.nodeid}".encode()).digest())


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol(item):
    """A test that is left out is not reported, so that a skip keeps its meaning. The first always runs."""
    stash = item.config.stash
    if DEADLINE in stash:
        return time.monotonic() > stash[DEADLINE] or None
    stash[DEADLINE] = time.monotonic() + item.config.option.rotation_seconds
    return None
