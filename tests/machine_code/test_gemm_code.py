"""The machine code of `gemm`, and of the byte product that decode is made of."""

import pytest
from code_objects import ALL_LOADS_AWAITED, FAMILIES, FLAGSHIPS, LOAD, MATRIX, NARROW_LDS, VECTOR, WIDE_LOAD

FMA = "v_(dual_)?fmac?_f32"
MFMA = {"f32": "v_mfma_f32_16x16x4_?f32", "f16": "v_mfma_f32_16x16x16_?f16"}
WMMA = {
    "f32": FMA,
    "f16": "v_wmma_f32_16x16x16_f16",
    "bf16": "v_wmma_f32_16x16x16_bf16",
    "i8": "v_wmma_i32_16x16x16_iu8",
}
# An fp8 encoding that a family lacks is multiplied as f16.
PRODUCTS = {
    "gfx906": {"f32": FMA, "f16": "v_dot2_f32_f16", "bf16": FMA, "i8": "v_dot4_i32_i8"},
    "gfx908": MFMA | {"bf16": "v_mfma_f32_16x16x8bf16", "i8": "v_mfma_i32_16x16x16i8"},
    # Its f16 instruction flushes subnormals.
    "gfx90a": MFMA
    | {"f16": MFMA["f32"], "bf16": "v_mfma_f32_16x16x16bf16_1k", "i8": "v_mfma_i32_16x16x16i8"}
    | {"fp8": MFMA["f16"], "fp8_fnuz": MFMA["f16"]},  # no fp8 value is an f16 subnormal
    "gfx942": {
        **MFMA,
        "bf16": "v_mfma_f32_16x16x16_bf16",
        "i8": "v_mfma_i32_16x16x32_i8",
        "fp8_fnuz": "v_mfma_f32_16x16x32_fp8_fp8",
    },
    "gfx950": {
        **MFMA,
        "f16": "v_mfma_f32_16x16x32_f16",
        "bf16": "v_mfma_f32_16x16x32_bf16",
        "i8": "v_mfma_i32_16x16x64_i8",
        "fp8": "v_mfma_f32_16x16x32_fp8_fp8",
    },
    "gfx1030": {"f32": FMA, "f16": "v_dot2c?_f32_f16", "bf16": FMA, "i8": "v_dot4c?_i32_i8"},
    "gfx1100": WMMA,
    "gfx1201": WMMA | {"fp8": "v_wmma_f32_16x16x16_fp8_fp8"},
}
DTYPES = ["f32", "f16", "bf16", "fp8", "fp8_fnuz", "i8"]


def gemm(dtype, n=4096, k=4096, out="f32"):
    return f'gemm "op" {{ n = {n}, k = {k}, dtype = "{dtype}", out = "{out}" }}'


def cases():
    """Every run takes f16 on each family, and each other instruction on the first family that has it."""
    met = {FMA}
    for target in FAMILIES:
        for dtype in DTYPES:
            product = PRODUCTS[target].get(dtype, FMA)
            yield pytest.param(
                target, dtype, marks=[] if dtype == "f16" or product not in met else pytest.mark.full
            )
            met.add(product)


@pytest.mark.parametrize(("target", "dtype"), list(cases()))
def test_each_family_multiplies_with_its_own_instruction_on_wide_loads(compiled, target, dtype):
    op = compiled(gemm(dtype), target)["op"]
    op.assert_sound()
    product = PRODUCTS[target].get(dtype, PRODUCTS[target]["f16"])
    for tokens in (16, 4096):
        (symbol,) = op.launches(tokens)
        assert op.code(symbol).count(product) >= 8
    loop = op.code(symbol).loop_with(product)
    assert loop.count(LOAD) == loop.count(WIDE_LOAD) > 0
    assert not loop.matching(NARROW_LDS)
    for symbol in op.entries:
        assert op.code(symbol).count(WIDE_LOAD) >= 2


@pytest.mark.parametrize("target", FLAGSHIPS)
def test_tiles_keep_loads_in_flight_and_spend_little_beside_their_products(compiled, target):
    op = compiled(gemm("bf16"), target)["op"]
    # A split tile has no steps through LDS, and may be straight code.
    staged = [symbol for symbol in op.entries if op.code(symbol).count(MATRIX) and "_split" not in symbol]
    assert staged
    for loop in (op.code(symbol).loop_with(MATRIX) for symbol in staged):
        assert loop.count("s_barrier")
        assert not loop.matching(ALL_LOADS_AWAITED)
        assert loop.count("s_c?branch") == 1
        assert loop.count(VECTOR) <= 2.5 * loop.count(MATRIX)


@pytest.mark.full
@pytest.mark.parametrize("target", [*FAMILIES, "gfx1102"])
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("n", "k", "out"), [(640, 2560, "f16"), (1001, 1003, "bf16")])
def test_small_and_odd_shapes_stay_in_registers(compiled, target, dtype, n, k, out):
    compiled(gemm(dtype, n, k, out), target)["op"].assert_sound()


@pytest.mark.parametrize("target", FAMILIES)
def test_dot4_is_one_instruction(compiled, target):
    """The kernel calls ws_dot4 once."""
    code = compiled('bytes "op" {}', target, "tests/wavesmith-extended")["op"].all_code()
    (dot,) = code.matching("v_dot")
    if target in ("gfx1100", "gfx1201"):
        assert dot.name == "v_dot4_i32_iu8"
        assert "neg_lo:[1,1,0]" in dot.operands  # both operands are signed
    else:
        assert dot.name.startswith(("v_dot4_i32_i8", "v_dot4c_i32_i8"))
