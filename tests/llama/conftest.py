import os
from pathlib import Path

import pytest
from llama_rig import Rig


@pytest.fixture
def rig(build_dir, tmp_path):
    """LLAMA_BIN and LLAMA_TEST_DEVICE point the tests at a build of llama.cpp for a GPU."""
    programs = Path(os.environ.get("LLAMA_BIN", build_dir / "llama.cpp/bin")).resolve()
    assert (build_dir / "llama/probe").exists(), "`make test-llama` builds what these tests need"
    return Rig(build_dir, programs, os.environ.get("LLAMA_TEST_DEVICE", "sim:gfx1100"), tmp_path)
