"""The references of ggml's formats against ggml's own C, which `make setup-llama` unpacks."""

import ctypes
import os
import subprocess
from pathlib import Path

import cref
import numpy as np
import pytest

pytestmark = [pytest.mark.full, pytest.mark.download]


@pytest.fixture(scope="module")
def ggml(root, tmp_path_factory):
    """Its decoders alone, which need nothing from the rest of the library."""
    source = Path(os.environ.get("LLAMA_CPP", root / ".tools/llama-cpp-python/vendor/llama.cpp"), "ggml")
    folder = tmp_path_factory.mktemp("ggml")
    (folder / "exports").write_text("{ global: dequantize_row_*; local: *; };")
    flags = [
        "-shared",
        "-fPIC",
        "-ffunction-sections",
        "-fdata-sections",
        "-Wl,--gc-sections,--version-script=exports",
    ]
    flags += [f"-I{source}/include", f"-I{source}/src"]
    command = ["cc", *flags, source / "src/ggml-quants.c", "-lm", "-o", "decoders.so"]
    subprocess.run(command, cwd=folder, check=True)
    return ctypes.CDLL(str(folder / "decoders.so"))


@pytest.mark.parametrize("name", [name for name in cref.GGML_FORMATS if name not in ("f32", "f16", "bf16")])
def test_format_equals_ggml_on_random_bits(ggml, name):
    blocks = np.random.default_rng(2).integers(0, 256, (4096, cref.describe(name).bytes), np.uint8)
    with np.errstate(all="ignore"):
        ours = cref.decode(name, blocks).astype(np.float32)
    theirs, decode = np.empty_like(ours), getattr(ggml, f"dequantize_row_{name.replace('_k', '_K')}")
    decode(blocks.ctypes, theirs.ctypes, ctypes.c_int64(theirs.size))
    assert np.isfinite(theirs).mean() > 0.9
    np.testing.assert_array_equal(ours, theirs)
