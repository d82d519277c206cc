import functools
from pathlib import Path

import pytest
from code_objects import read_bundle


@pytest.fixture(scope="session")
def compiled(wavesmith, tmp_path_factory):
    """The objects of a spec, given as a path or as text, by kernel."""

    @functools.cache
    def build(spec, target, program="wavesmith"):
        folder = tmp_path_factory.mktemp(target)
        (folder / "spec.lua").write_text(spec.read_text() if isinstance(spec, Path) else spec)
        wavesmith("build", folder / "spec.lua", "-o", folder, "-t", target, "--bundle-only", program=program)
        objects = {name: one for (name, _), one in read_bundle(wavesmith, folder / "spec.wsb").items()}
        assert objects
        return objects

    return build
