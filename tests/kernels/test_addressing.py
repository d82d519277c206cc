"""What every operation must get right: far rows, no rows, and more rows than a grid can hold."""

import ctypes as c

import binding
import numpy as np
import pytest
from kernel_rig import FAMILIES, GPU, WAVES, Rig, assert_same_bits, distinct, lua
from layers import layer, random_inputs
from test_layer_fields import LAYERS

# Other tests use these kernels too, which saves compiling them.
KERNELS = {
    "router": {"experts": 96, "k": 4, "renormalize": True},
    "gemm": {"n": 33, "k": 72, "dtype": "f16", "out": "f32"},
    "experts": layer("q8_0", hidden=32, intermediate=32, experts=16, k=8),
    "moe": LAYERS["moe_softmax"],
}


@pytest.mark.parametrize("target", distinct(WAVES))
@pytest.mark.parametrize("operation", KERNELS)
def test_rows_beyond_32_bits(operation, target):
    """Five rows 2^30 elements apart, and as wide a span in the other variants."""
    rig = Rig(operation, KERNELS[operation], target)
    for tokens in {5, *(max(start, 2) for start in rig.starts(300 if GPU or operation == "router" else 20))}:
        inputs = random_inputs(rig, tokens)
        near = rig.run(tokens, inputs)
        for name in filter(rig.per_token, rig.infos):
            stride = -(-(2**28) // (tokens - 1)) * 16 * rig.infos[name].alignment
            assert_same_bits(rig.run_sparse(tokens, inputs, [name], stride=stride), near)


def test_weight_rows_beyond_32_bits():
    rig = Rig("gemm", KERNELS["gemm"], WAVES[0])
    for tokens in rig.starts(100):
        inputs = random_inputs(rig, tokens)
        far = rig.run_sparse(tokens, inputs, ["w"], stride=2**28)
        assert_same_bits(far, rig.run(tokens, inputs))


@pytest.fixture(scope="module")
def bundle(wavesmith, tmp_path_factory):
    folder = tmp_path_factory.mktemp("plans")
    (folder / "all.lua").write_text(
        "\n".join(f'{name} "{name}" {lua(fields)}' for name, fields in KERNELS.items())
    )
    wavesmith("build", folder / "all.lua", "-o", folder, "--target", "jit", "--bundle-only")
    with binding.Bundle(folder / "all.wsb") as opened:
        yield opened


@pytest.fixture
def launches(bundle, build_dir, monkeypatch):
    """Gives the grid and the block of each launch of a call, and its error, on a device that runs nothing."""
    path = str(build_dir / "tests" / "librecorder.so")
    recorder = c.CDLL(path)
    monkeypatch.setenv("WAVESMITH_SIM", path)

    def record(operation, target, tokens, pointer):
        with (
            binding.Device(f"sim:{target}") as device,
            binding.Kernel(bundle, device, operation, cache_dir="") as kernel,
        ):
            tensors = {info.name: pointer for info in kernel.signature.tensors}
            refusal, shapes = "", np.zeros((16, 4), np.uint32)
            try:
                kernel.launch(tokens, tensors, scratch=pointer, scratch_size=kernel.scratch_size(tokens))
            except binding.WavesmithError as error:
                refusal = str(error)
            return shapes[: recorder.take_launches(c.c_void_p(shapes.ctypes.data))].tolist(), refusal

    return record


@pytest.mark.parametrize("operation", KERNELS)
def test_an_empty_batch_launches_nothing(launches, operation):
    assert launches(operation, WAVES[0], 0, 0) == ([], "")


@pytest.mark.parametrize("target", FAMILIES)
@pytest.mark.parametrize("operation", KERNELS)
@pytest.mark.parametrize("tokens", [2**20, 2**26])
def test_a_huge_call_fits_the_grid_or_launches_nothing(launches, tokens, operation, target):
    shapes, refusal = launches(operation, target, tokens, 1 << 20)
    if refusal:
        assert (shapes, tokens) == ([], 2**26)
        assert "split the batch" in refusal
    else:
        assert shapes
    for x, y, z, block in shapes:
        assert max(y, z) <= 65535
        assert 0 < x * y * z * block < 2**32
