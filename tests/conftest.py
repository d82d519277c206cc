"""Fixtures that every test area shares."""

import importlib.metadata
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = (ROOT / os.environ.get("WAVESMITH_BUILD", "build")).resolve()

# No test may read or fill the user's own cache.
os.environ["WAVESMITH_CACHE"] = str(BUILD / "test-cache")
# Where `make test` puts hipRTC, for a later run of pytest by hand.
if (ROOT / ".tools/rocm").is_dir():
    os.environ.setdefault("ROCM_PATH", str(ROOT / ".tools/rocm"))


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def build_dir():
    return BUILD


@pytest.fixture(scope="session")
def shared():
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("no shared data beside the checkout")
    return folder


@pytest.fixture(scope="session")
def nvrtc_root():
    """The root of a real NVRTC: by default the oldest release that the runtime takes, which set-up installs."""
    return os.environ.get("CUDA_PATH") or str(
        importlib.metadata.distribution("nvidia-cuda-nvrtc-cu12").locate_file("nvidia/cuda_nvrtc")
    )


@pytest.fixture(scope="session")
def rocm():
    """The root of a real ROCm."""
    root = Path(os.environ.get("ROCM_PATH") or "/opt/rocm")
    if any(root.glob("lib*/libhiprtc.so*")):
        return root
    pytest.skip(f"no hipRTC under {root}: set ROCM_PATH")


@pytest.fixture(scope="session")
def wavesmith():
    """Runs the program, and checks its exit status unless `status` is None."""

    def run(*args, status=0, env=None, program="wavesmith", **options):
        done = subprocess.run(
            [BUILD / program, *map(str, args)],
            capture_output=True,
            text=True,
            errors="replace",
            env={**os.environ, **(env or {})},
            check=False,
            **options,
        )
        assert status is None or done.returncode == status, done.stdout + done.stderr
        return done

    return run
