import os
from pathlib import Path

import pytest
from rig import Rig


@pytest.fixture
def rig(build_dir, tmp_path):
    return Rig(build_dir, tmp_path)


@pytest.fixture(scope="session")
def cuda():
    """The root of a real CUDA toolkit."""
    root = Path(os.environ.get("CUDA_PATH") or "/usr/local/cuda")
    if not (root / "lib64" / "libnvrtc.so").exists():
        pytest.skip(f"this machine has no CUDA toolkit under {root}: set CUDA_PATH")
    return root
