"""Runs other tests of this folder, on small shapes, under NVIDIA's compute-sanitizer."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from kernel_rig import GPU

# A file, and the words that choose its tests.
CHOICES = {
    "router": ("test_router_kernels.py", "test_fields and gfx and (256 or 1000)"),
    "gemm": ("test_gemm_kernels.py", "test_a_tile_of_the_spec and gfx or test_sizes_that_no_tile_divides"),
    "experts": ("test_experts_cases.py", "test_sizes_that_no_tile_divides"),
    "moe": ("test_layer_fields.py", "test_a_nan_in_moe or test_moe_has_the_routers_bits"),
    "formats": (
        "test_experts_formats.py",
        "test_mixed_formats and gfx and (iq2_xxs-q3_k-q2_k or mxfp4-iq4_xs-fp8)",
    ),
}


@pytest.mark.skipif(not (GPU or "").startswith("cuda"), reason="needs WAVESMITH_TEST_DEVICE=cuda:N")
@pytest.mark.parametrize("tool", ["memcheck", "racecheck"])
@pytest.mark.parametrize("name", CHOICES)
def test_it_finds_nothing(name, tool):
    file, words = CHOICES[name]
    sanitizer = ["compute-sanitizer", f"--tool={tool}", "--error-exitcode=1", "--print-limit=5"]
    tests = [
        sys.executable,
        "-m",
        "pytest",
        "-qxs",
        "--tb=short",
        Path(__file__).with_name(file),
        "-k",
        words,
    ]
    done = subprocess.run(
        [*sanitizer, "--target-processes=application-only", *tests],
        env={key: value for key, value in os.environ.items() if not key.startswith("PYTEST_XDIST")},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    print(done.stdout)
    assert done.returncode == 0
    assert " 0 errors" in done.stdout.replace("(", " ")
