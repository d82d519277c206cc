"""`gemm` reads each weight of each format as the reference does. An error bound on sums would hide one wrong
row of a grid, or one scale byte that is misread."""

import cref
import numpy as np
import pytest
from kernel_rig import WAVES, Rig, assert_within, distinct, pooled, slow

# Enough rows that each row of the largest grid is drawn eight times on average.
N, K = 512, 256
BOUND = 2.5e-2

CASES = {name: {"format": name} for name in cref.FORMATS} | {
    "int4_zeros": {"format": "int4_packed", "zeros": True, "group": 32, "scale_dtype": "bf16"},
    "nvfp4_planar_odd": {"format": "nvfp4_planar", "k": 240},
}
QUICK = {("iq1_m", WAVES[0]), ("int4_zeros", WAVES[1])}


def on_waves(names):
    pairs = [(name, target) for name in names for target in distinct(WAVES)]
    return [pair if pair in QUICK else slow(*pair) for pair in pairs]


def prepare(name, target):
    fields = {"n": N, "k": K} | CASES[name]
    options = {key: value for key, value in CASES[name].items() if key not in ("format", "k")}
    return Rig("gemm", fields, target), cref.random_matrix(
        fields["format"], (N, fields["k"]), 1, 1, **options
    )


def data_of(tensors):
    return {name: data for name, (_, data) in tensors.items()}


def assert_each_weight(rig, tensors):
    """A weight may be rounded as bf16 rounds the largest of its 16."""
    want = cref.dequantise(tensors)
    got = rig.run(want.shape[1], data_of(tensors) | {"x": np.eye(want.shape[1])})["y"].T
    largest = np.abs(want).reshape(N, -1, 16).max(2).repeat(16, 1)
    assert (np.abs(got - want) <= 2**-6 * largest).all()


@pytest.mark.parametrize(("name", "target"), on_waves(CASES))
def test_every_weight_and_every_variant(name, target):
    rig, tensors = prepare(name, target)
    assert_each_weight(rig, tensors)
    for tokens, layout in [(tokens, "packed") for tokens in rig.starts(K)] + [(1, "odd"), (17, "odd")]:
        x = cref.rounded("f32", np.random.default_rng(2).normal(0, 1, (pooled(tokens), rig.fields["k"])))
        got = rig.run_pooled(tokens, data_of(tensors) | {"x": x}, layout)["y"]
        assert_within(got, x @ cref.dequantise(tensors).T, BOUND)


# Where a format keeps bytes that random matrices draw from a narrow range, and the values to try there.
EVERY_BYTE = {
    "nvfp4": (lambda data: data["w"].reshape(N, -1, 36)[..., :4], range(256)),
    "nvfp4_planar": (lambda data: data["w_scale"], [byte for byte in range(256) if byte & 0x7F != 0x7F]),
    "mxfp4_planar": (lambda data: data["w_scale"], range(20, 236)),
    "int4_zeros": (lambda data: data["w_zero"], range(256)),
}


@pytest.mark.parametrize(("name", "target"), on_waves(EVERY_BYTE))
def test_every_scale_byte(name, target):
    rig, tensors = prepare(name, target)
    find, values = EVERY_BYTE[name]
    find(data_of(tensors)).T[...] = np.resize(values, N)
    x, w = np.random.default_rng(2).normal(0, 1, (16, K)), cref.dequantise(tensors)
    sizes = np.maximum(np.linalg.norm(w, axis=1), 1e-300)
    assert_within(rig.run_pooled(1, data_of(tensors) | {"x": x})["y"] / sizes, x @ w.T / sizes, BOUND)
    # Tiles may hold neighbouring rows in f16, which has no room for a row of every power of two.
    if name == "mxfp4_planar":
        find(data_of(tensors)).T[...] = np.repeat([20, 100, 140, 235], N // 4)
    assert_each_weight(rig, tensors)


@pytest.mark.parametrize(("name", "target"), on_waves(["nvfp4_planar"]))
def test_a_nan_scale_gives_nan_in_its_row_alone(name, target):
    rig, tensors = prepare(name, target)
    data = data_of(tensors)
    data["w_scale"][3, 5], data["w_scale"][70, 0] = 0x7F, 0xFF
    for tokens in (1, 40):
        y = rig.run(tokens, data | {"x": 1})["y"]
        assert (np.isnan(y) == np.isin(np.arange(N), [3, 70])).all()
