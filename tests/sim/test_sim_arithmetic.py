"""Instructions within one lane, against NumPy."""

import numpy as np
import pytest
from sim_values import fp8_values
from simulator import Simulator

CALLS = {
    "perm": "perm(a, b, c)",
    "alignbit": "alignbit(a, b, c)",
    "alignbyte": "alignbyte(a, b, c)",
    "sdot4": "sdot4(a, b, c, false)",
    "sdot4_clamp": "sdot4(a, b, c, true)",
    "udot4": "udot4(a, b, c, false)",
    "sudot4": "sudot4(false, a, true, b, c, false)",
    "fdot2": "fdot2(AS(half2, a), AS(half2, b), AS(float, c), false)",
    "fp8": "cvt_f32_fp8(a, 3)",
    "fp8_pair": "cvt_pk_f32_fp8(a, true)[0]",
    "pkrtz": "cvt_pkrtz(AS(float, a), AS(float, b))",
    "rcp": "rcpf(AS(float, a))",
    "exp2": "exp2f(AS(float, a))",
    "med3": "fmed3f(AS(float, a), AS(float, b), AS(float, c))",
}
EXPRESSIONS = {
    **{name: f"__builtin_amdgcn_{call}" for name, call in CALLS.items()},
    "bf16": "(float)(__bf16)AS(float, a)",
    "to_int": "(int)AS(float, a)",
}
SOURCE = "#define AS __builtin_bit_cast\nusing half2 = ws_sim_vector<_Float16, 2>;\n" + "\n".join(
    f"""WS_KERNEL(1, 1) void op_{name}(unsigned *as, const unsigned *bs, const unsigned *cs) {{
        const unsigned i = __builtin_amdgcn_workgroup_id_x(), a = as[i], b = bs[i], c = cs[i];
        as[i] = AS(unsigned, {expression});
    }}"""
    for name, expression in EXPRESSIONS.items()
)
A, B, C = np.random.default_rng(2).integers(0, 2**32, (3, 2048), dtype=np.uint32)
equal = np.testing.assert_array_equal


def evaluator(build_dir, chip):
    sim = Simulator(build_dir, chip, SOURCE, [f"op_{name}" for name in EXPRESSIONS])

    def evaluate(name, a=A, b=B, c=C):
        out = a.copy()
        sim.launch(f"op_{name}", out, b, c, grid=(out.nbytes // 4, 1, 1), block=1)
        return out

    return evaluate


@pytest.fixture(scope="module")
def run(build_dir):
    return evaluator(build_dir, "gfx1201")


def floats(*values):
    return np.array(values, np.float32)


def bytes_of(words, kind=np.uint8):
    return words.view(kind).reshape(-1, 4).astype(np.int64)


def test_perm_with_every_selector(run):
    selectors = np.resize(np.arange(256, dtype=np.uint8), 4 * len(A))
    data = np.hstack([bytes_of(B), bytes_of(A)])
    choices = np.hstack([data, data[:, 1::2] // 128 * 255, 0 * data[:, :1], np.full((len(A), 243), 255)])
    equal(bytes_of(run("perm", c=selectors)), np.take_along_axis(choices, bytes_of(selectors), 1))


def test_funnel_shifts(run):
    pair = A.astype(np.uint64) << 32 | B
    equal(run("alignbit"), (pair >> C % 32).astype(np.uint32))
    equal(run("alignbyte"), (pair >> C % 4 * 8).astype(np.uint32))


@pytest.mark.parametrize(
    ("name", "a", "b"),
    [("sdot4", np.int8, np.int8), ("udot4", np.uint8, np.uint8), ("sudot4", np.uint8, np.int8)],
)
def test_byte_products(run, name, a, b):
    equal(run(name), ((bytes_of(A, a) * bytes_of(B, b)).sum(1) + C).astype(np.uint32))


def test_a_clamped_product_saturates(run):
    near_top = np.full(len(A), 2**31 - 9, np.int32)
    exact = (bytes_of(A, np.int8) * bytes_of(B, np.int8)).sum(1) + near_top
    equal(run("sdot4_clamp", c=near_top), np.minimum(exact, 2**31 - 1))


def test_fdot2_works_in_f32(run):
    a, b = np.array([[60000, -3], [1024, 0.5]], np.float16)
    equal(run("fdot2", a, b, floats(-61440000)).view(np.float32), np.float32(61440000 - 1.5) - 61440000)
    equal(run("fdot2", b, b, floats(2)).view(np.float32), 1048578.25)


@pytest.mark.parametrize("chip", ["gfx942", "gfx950"])
def test_every_fp8_code_in_the_chips_encoding(build_dir, chip):
    run = evaluator(build_dir, chip)
    codes, expected = np.arange(256, dtype=np.uint32), fp8_values(chip)
    for values in (run("fp8", codes << 24 | 0xFFFFFF), run("fp8_pair", codes << 16 | 0xFF00FFFF)):
        equal(values.view(np.float32), expected)
        equal(values[expected == 0] >> 31, np.signbit(expected[expected == 0]))


def test_pkrtz_rounds_toward_zero(run):
    out = run("pkrtz", floats(1.0009, 1e9, np.inf, 5e-8), floats(-1.0009, -65535, np.nan, 0.5))
    equal(out.view(np.float16), [1, -1, 65504, -65504, np.inf, np.nan, 0, 0.5])


def test_float_functions(run):
    equal(run("rcp", floats(4, -0.0, 1e-39, 3e38)), [0.25, -np.inf, np.inf, 0])
    equal(run("exp2", floats(3, -130, 200)), [8, 0, np.inf])
    equal(run("med3", floats(1, 9, 5, np.nan), floats(5, 1, 9, 7), floats(9, 5, 1, 3)), [5, 5, 5, 3])


def test_conversions_are_the_gpus(run):
    equal(run("bf16", floats(257, 259, 257.5, np.nan)), [256, 260, 258, np.nan])
    equal(run("to_int", floats(1e20, -1e20, np.nan, -2.9)).view(np.int32), [2**31 - 1, -(2**31), 0, -2])
