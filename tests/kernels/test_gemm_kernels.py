"""The GEMM against f64, and on inputs whose results are exact."""

import re

import cref
import numpy as np
import pytest
from kernel_rig import FAMILIES, GPU, WAVES, Rig, assert_same_bits, assert_within, distinct, pooled, slow
from placement import Buffer

DTYPES = ["f32", "f16", "bf16", "fp8", "fp8_fnuz", "i8"]
# Real matrix units round in their own ways, even on small integers.
EXACT = {"rtol": 2**-10} if GPU and GPU.startswith("hip") else {"rtol": 0}


def gemm(target, n, k, dtype, out="f32", **fields):
    return Rig("gemm", {"n": n, "k": k, "dtype": dtype, "out": out} | fields, target)


def native_first(natives):
    return [name if GPU or name in natives else slow(name) for name in distinct(FAMILIES)]


def uniform(rig, tokens, size):
    rng = np.random.default_rng(1)
    return {
        name: cref.rounded(info.type, rng.uniform(-size, size, info.shape_at(tokens)))
        for name, info in rig.infos.items()
    }


@pytest.mark.parametrize("target", ["gfx1201", *([] if GPU else [slow("gfx1100"), slow("gfx942")])])
@pytest.mark.parametrize(
    ("dtype", "tokens", "n", "k", "y_row", "beta"),
    [
        ("bf16", 16, 96, 2560, 96, 0),
        ("bf16", 17, 48, 2560, 64, 1),
        ("f16", 32, 640, 2560, 648, 0),
        ("f16", 64, 2560, 640, 2560, 1),
    ],
)
def test_prefill_cases(dtype, tokens, n, k, y_row, beta, target):
    def five_floats_in(device, info, data, _layout):
        return Buffer(device, info, data, (5 * 4, y_row * 4))

    rig = gemm(target, n, k, dtype)
    inputs = uniform(rig, tokens, 0.25)
    want = inputs["x"] @ inputs["w"].T + beta * inputs["y"]
    got = rig.run(tokens, inputs, "packed", {"y": five_floats_in}, beta=beta)["y"]
    assert_within(got, want, 1e-4)
    assert np.abs(got - want).max() < 5e-3


@pytest.mark.parametrize("target", native_first(["gfx942", "gfx950", "gfx1100", "gfx1201"]))
def test_exact_fp8_tile(target):
    rig = gemm(target, 8, 32, "fp8", "f16")
    np.testing.assert_allclose(rig.run(16, {"x": 1, "w": 0.5, "y": 1}, beta=1)["y"], 17, **EXACT)
    r, c = np.arange(16)[:, None], np.arange(8)
    for y in (8 * r + c + 0.25, (8 * r + c + 0.25) * np.where(r < 8, 2, -1)):
        got = rig.run(16, {"x": (r + 1) / 8, "w": (c[:, None] + 1) / 8, "y": y}, beta=1)["y"]
        np.testing.assert_allclose(got, y + (r + 1) * (c + 1) / 2, **EXACT)


@pytest.mark.parametrize("target", distinct(["gfx942", "gfx950", "gfx1201"]))
def test_ocp_is_not_read_as_fnuz(target):
    rig = gemm(target, 4, 32, "fp8")
    w = np.array([0x38, 0x7E, 0x80, 0x01], np.uint8).repeat(32).reshape(4, 32)
    for tokens in rig.boundaries(300):
        got = rig.run(tokens, {"x": np.full((tokens, 32), 0x38, np.uint8), "w": w})["y"]
        np.testing.assert_allclose(got, [[32, 14336, 0, 0.0625]] * tokens, **EXACT)


@pytest.mark.parametrize("target", native_first(["gfx942", "gfx1201", "gfx1100"]))
@pytest.mark.parametrize("dtype", ["fp8", "fp8_fnuz"])
def test_every_fp8_code(dtype, target):
    """Each row holds one code among zeros, so y is the table of all products, NaNs included."""
    rig, codes = gemm(target, 256, 32, dtype), np.zeros((256, 32), np.uint8)
    codes[:, 13] = np.arange(256)
    values = cref.decode(dtype, codes)[:, 13]
    want = np.outer(values, values)
    for layout in ("aligned", "odd"):
        np.testing.assert_allclose(rig.run(256, {"x": codes, "w": codes}, layout)["y"], want, **EXACT)
    for tokens in rig.starts(256):
        rows = np.resize([0x7F, 0x80, 0x01, 0xFE, 0xFF, 0x38], max(tokens, 6))
        for part in rows[: len(rows) // tokens * tokens].reshape(-1, tokens):
            np.testing.assert_allclose(
                rig.run(tokens, {"x": codes[part], "w": codes})["y"], want[part], **EXACT
            )


@pytest.mark.parametrize("target", distinct(WAVES))
def test_sizes_that_no_tile_divides(target):
    rig = gemm(target, 33, 72, "f16")
    for tokens in {3, *rig.boundaries(100)}:
        for layout in ("aligned", "odd", "packed"):
            np.testing.assert_allclose(rig.run(tokens, {"x": 1, "w": 1}, layout)["y"], 72, **EXACT)


def check_random(rig, tokens, layout, beta):
    out, rows = rig.infos["y"].type, pooled(tokens)
    inputs = uniform(rig, rows, 128 if out == "i32" else 4)
    want = inputs["x"] @ inputs["w"].T + beta * inputs["y"]
    if not beta:
        del inputs["y"]
    got = rig.run_pooled(tokens, inputs, layout, beta=beta)["y"]
    if out == "i32":
        np.testing.assert_array_equal(got, want)
    else:
        assert_within(got, want, 1e-4 if out == "f32" else cref.describe(out).rounding)


def types_on_families():
    """Every run gives each family one type, and each type a family or two."""
    shapes = [(1, 1), (67, 131), (130, 528), (17, 7), (48, 1031)]
    for i, target in enumerate(distinct(FAMILIES)):
        for j, dtype in enumerate(DTYPES):
            out = "i32" if dtype == "i8" and i % 4 != 3 else ["f32", "f16", "f32", "bf16"][(i + j // 3) % 4]
            marks = [] if GPU or i % len(DTYPES) == j else pytest.mark.full
            yield pytest.param(target, dtype, out, *shapes[(i + 2 * j) % 5], marks=marks)


@pytest.mark.parametrize(("target", "dtype", "out", "n", "k"), list(types_on_families()))
def test_types_and_shapes(target, dtype, out, n, k):
    rig = gemm(target, n, k, dtype, out)
    for index, tokens in enumerate(rig.starts(50_000 if GPU else 100)):
        check_random(rig, tokens + 1, "aligned", -2 * (index % 2))
        check_random(rig, tokens, "packed", 0)
    check_random(rig, 35, "odd", 1)


@pytest.mark.parametrize("target", native_first(["gfx1100", "gfx1201", "gfx942"]))
def test_a_tile_of_the_spec(target):
    rig = gemm(target, 100, 300, "bf16", tile={"m": 32, "n": 64, "k": 64})
    for tokens in (31, 32, 33):
        check_random(rig, tokens, "packed" if tokens == 33 else "aligned", tokens % 2)


@pytest.mark.parametrize("target", distinct(WAVES))
def test_the_order_of_waves_changes_no_bit(target):
    rig = gemm(target, 33, 72, "f16")
    for tokens in rig.starts(100):
        inputs = uniform(rig, tokens, 1)
        first = rig.run(tokens, inputs, beta=0.5)
        for _ in range(19 if GPU else 1):
            assert_same_bits(rig.run(tokens, inputs, beta=0.5), first)


@pytest.mark.parametrize(("dtype", "out", "k"), [("f16", "f32", 384), ("i8", "i32", 256)])
def test_rows_that_are_copied_straight_to_lds(dtype, out, k):
    rig = gemm("gfx950", 1000, k, dtype, out)
    assert "__builtin_amdgcn_global_load_lds" in rig.source
    for index, tokens in enumerate(rig.starts(50_000 if GPU else 300)):
        check_random(rig, tokens, "aligned", index % 2)


@pytest.mark.parametrize(("k", "value"), [(140_000, 127), (131_072, -128)])
def test_a_k_whose_integer_sum_could_wrap_is_refused(wavesmith, tmp_path, k, value):
    assert k * value**2 >= 2**31
    (tmp_path / "s.lua").write_text(f'gemm "g" {{ n = 1, k = {k}, dtype = "i8", out = "f32" }}')
    assert re.search(
        r"s\.lua:1:.*\bk\b", wavesmith("build", tmp_path / "s.lua", "-o", tmp_path, status=2).stderr
    )


@pytest.mark.parametrize("target", native_first(["gfx1201"]))
def test_the_largest_integer_sum_does_not_wrap(target):
    rig = gemm(target, 1, 131_071, "i8")
    for tokens in rig.starts(20):
        np.testing.assert_allclose(rig.run(tokens, {"x": -128, "w": -128})["y"], 131_071 * 128**2, 1e-4)


@pytest.mark.parametrize("dtype", ["f16", slow("bf16")])
def test_a_long_sum_does_not_drift_on_gfx11(dtype):
    rig = gemm("gfx1100", 16, 65_536, dtype, tile={"m": 16, "n": 16})
    inputs = uniform(rig, 16, 1)
    assert_within(rig.run(16, {"x": inputs["x"], "w": inputs["w"]})["y"], inputs["x"] @ inputs["w"].T, 1e-4)
