import os
from pathlib import Path

import pytest
from rig import Rig


@pytest.fixture
def rig(build_dir, tmp_path):
    return Rig(build_dir, tmp_path)


@pytest.fixture(scope="session")
def rocm():
    """The root of a real ROCm."""
    root = Path(os.environ.get("ROCM_PATH") or "/opt/rocm")
    if any(root.glob("lib*/libhiprtc.so*")):
        return root
    assert not os.environ.get("CI"), f"CI needs hipRTC, and {root} has none"
    pytest.skip(f"no hipRTC under {root}: set ROCM_PATH")
