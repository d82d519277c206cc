"""Quantised weights far outside f16's range, on the chips whose tiles multiply in f16 and on the others."""

import numpy as np
import pytest
from kernel_rig import FAMILIES, GPU, Rig, assert_within, distinct, pooled, slow
from layers import layer, random_inputs, random_matrix

BOUND = 2.5e-2
# Sizes of weight near the two ends of what each format's scales reach.
SIZES = {
    "q8_0": (2e-5, 3e6),
    "q4_k": (1e-4, 1e6),
    "q6_k": (4e-4, 5e7),
    "iq4_xs": (4e-4, 3e7),
    "mxfp4": (2.0**-40, 2.0**40),
    "fp8_channel": (2.0**-40, 2.0**40),
}


def formats_on(**in_every_run):
    cases = [(name, target) for name in SIZES for target in distinct(FAMILIES)]
    cases = [case if in_every_run.get(case[0]) == case[1] else slow(*case) for case in cases]
    return pytest.mark.parametrize(("name", "target"), cases)


def check(rig, weights):
    for tokens in rig.starts(100):
        inputs = random_inputs(rig, pooled(tokens)) | weights
        want = rig.reference(pooled(tokens), inputs)["y"]
        assert np.isfinite(want).all()
        assert_within(rig.run_pooled(tokens, inputs)["y"], want, BOUND)


@formats_on(q4_k="gfx1100")
def test_layer(name, target):
    rig = Rig("experts", layer(name), target)
    small, large = SIZES[name]
    for up, down in ((small, large), (large, small)):
        check(rig, random_matrix(rig, "up", up, 1) | random_matrix(rig, "down", down, 2))


@formats_on(mxfp4="gfx1100", q8_0="gfx1030")
def test_gemm(name, target):
    rig = Rig("gemm", {"n": 72, "k": 512, "dtype": "f32", "format": name}, target)
    small, large = (random_matrix(rig, "w", size, 1) for size in SIZES[name])
    check(rig, small)
    check(rig, large)
    # One large block in the last row, which a look at the first blocks would miss.
    mixed = random_matrix(rig, "w", 1, 2)
    mixed["w"][-1, rig.infos["w"].row_bytes // 2 :] = large["w"][-1, rig.infos["w"].row_bytes // 2 :]
    check(rig, mixed)


@pytest.mark.parametrize("target", ["gfx1201", slow("gfx1100"), slow("gfx1030"), slow("gfx942")])
@pytest.mark.skipif(bool(GPU), reason="this machine has a GPU, whose own schedules may not multiply in f16")
def test_ordinary_weights_keep_to_f16(target):
    """The sums in f32 would also hide a broken tile. Rows of x that pick one weight show which ran."""
    rig = Rig("gemm", {"n": 72, "k": 256, "dtype": "f32", "format": "q4_k"}, target)
    inputs = {"x": np.eye(16, 256, dtype=np.float32)} | random_matrix(rig, "w", 1, 1)
    got, want = rig.run(16, inputs)["y"], rig.reference(16, inputs)["y"]
    assert_within(got, want, 1e-3)
    # gfx11's matrix unit loses the last bit of a negative product, even when it adds it to zero.
    last_bit = 2.0**-23 if target == "gfx1100" else 0
    assert (abs(got - got.astype(np.float16)) <= last_bit * abs(got)).all()
    assert (abs(want - want.astype(np.float16)) > last_bit * abs(want)).any()
