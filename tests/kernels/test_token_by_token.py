"""What holds for each token alone: the bound beside outliers, and under `batch_invariant` its bits."""

import cref
import numpy as np
import pytest
from kernel_rig import FAMILIES, WAVES, Rig, assert_same_bits, distinct, slow
from layers import layer, random_inputs

CHANNELS = [3, 200, 411]


@pytest.mark.parametrize("target", distinct(WAVES))
def test_outliers_whose_weights_are_zero_change_nothing(target):
    rig = Rig("experts", layer("q8_0", hidden=512), target)
    for tokens in rig.starts(200):
        inputs = random_inputs(rig, tokens)
        for name in ("gate", "up"):
            inputs[name][..., [channel // 32 * 34 + 2 + channel % 32 for channel in CHANNELS]] = 0
            assert not cref.decode("q8_0", inputs[name])[..., CHANNELS].any()
        want = rig.reference(tokens, inputs)["y"]
        for size in (100, 10_000):
            inputs["x"][:, CHANNELS] = size
            error = np.linalg.norm(rig.run(tokens, inputs)["y"] - want, axis=1)
            np.testing.assert_array_less(error, 2.5e-2 * np.linalg.norm(want, axis=1))


ROUTER = {"experts": 8, "k": 3, "renormalize": True}
INVARIANT = {
    "moe": ("moe", layer("q4_k", down="q6_k", router=ROUTER, shared={"intermediate": 256, "gated": True})),
    "experts": ("experts", layer("bf16", hidden=200, intermediate=72, dtype="bf16", biases=True)),
    "planes": ("experts", layer("int4_packed", down="fp8_block", zeros=True)),
    "gemm": ("gemm", {"n": 100, "k": 1000, "dtype": "f16"}),
    "gemm_f32": ("gemm", {"n": 33, "k": 300, "dtype": "f32"}),
    "gemm_q8_0": ("gemm", {"n": 100, "k": 1056, "dtype": "f32", "format": "q8_0"}),
}
IN_EVERY_RUN = {"moe": "gfx1100", "gemm": "gfx942"}


@pytest.mark.parametrize(
    ("name", "target"),
    [
        (name, target) if IN_EVERY_RUN.get(name) == target else slow(name, target)
        for name in INVARIANT
        for target in distinct(FAMILIES)
    ],
)
def test_a_token_has_the_same_bits_in_any_batch(name, target):
    operation, fields = INVARIANT[name]
    rig, rng = Rig(operation, fields | {"batch_invariant": True}, target), np.random.default_rng(1)
    inputs = random_inputs(rig, 8)
    alone = [rig.run(1, rig.rows(inputs, [row])) for row in range(8)]
    alone = {output: np.concatenate([result[output] for result in alone]) for output in alone[0]}
    calls = [(tokens, "aligned") for tokens in {3, 6, *rig.boundaries(300)}] + [(1, "odd"), (19, "odd")]
    for tokens, layout in calls:
        rows = rng.integers(0, 8, tokens)
        assert_same_bits(rig.run(tokens, rig.rows(inputs, rows), layout), rig.rows(alone, rows))
