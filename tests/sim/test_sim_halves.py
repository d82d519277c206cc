"""Products of 16-bit floats round as each chip's do. The expected values are worked out in fractions."""

import functools
import math
from fractions import Fraction

import numpy as np
import pytest
from matrix_layouts import amd_layout
from simulator import Simulator

SOURCE = """
#define V(type, n) ws_sim_vector<type, n>
template <class T> WS_FN T load(const char *all, int index)
{
    T value;
    __builtin_memcpy(&value, all + index * sizeof value, sizeof value);
    return value;
}
#define EACH(name, A, C, call) WS_KERNEL(64, 1) void name(char *as, char *bs, char *cs, int steps) { \\
    const int lane = __builtin_amdgcn_workitem_id_x(), lanes = __builtin_amdgcn_wavefrontsize(); \\
    C c = load<C>(cs, lane); \\
    for (int i = 0; i < steps; i++) { \\
        const A a = load<A>(as, i * lanes + lane), b = load<A>(bs, i * lanes + lane); \\
        c = call; \\
    } \\
    __builtin_memcpy(cs + lane * sizeof c, &c, sizeof c); }
EACH(dot_f16, V(_Float16, 2), float, __builtin_amdgcn_fdot2(a, b, c, false))
EACH(dot_bf16, V(short, 2), float, __builtin_amdgcn_fdot2_f32_bf16(a, b, c, false))
EACH(fused, V(_Float16, 2), V(_Float16, 2), __builtin_elementwise_fma(a, b, c))
EACH(apart, V(_Float16, 2), V(_Float16, 2), a * b + c)
EACH(mfma_f16, V(_Float16, 4), V(float, 4), __builtin_amdgcn_mfma_f32_16x16x16f16(a, b, c, 0, 0, 0))
EACH(mfma_bf16, V(short, 4), V(float, 4), __builtin_amdgcn_mfma_f32_16x16x16bf16_1k(a, b, c, 0, 0, 0))
EACH(wmma_f16, V(_Float16, 16), V(float, 8), __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(a, b, c))
EACH(wmma_bf16, V(short, 16), V(float, 8), __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32(a, b, c))
"""
KERNELS = [line[5:].split(",")[0] for line in SOURCE.splitlines() if line.startswith("EACH")]
LEAST_EXPONENT = {"f16": -14, "bf16": -126}
WMMA = amd_layout("rdna3-v_wmma_f32_16x16x16_f16", 32)
equal = np.testing.assert_array_equal


def bits_of(values, element):
    if element == "f16":
        return np.array(values, np.float16, order="C")
    return (np.array(values, np.float32, order="C").view(np.uint32) >> 16).astype(np.uint16)


def rounded(values, element):
    bits = bits_of(values, element)
    return (bits if element == "f16" else (bits.astype(np.uint32) << 16).view(np.float32)).astype(float)


@pytest.fixture(scope="module")
def run(build_dir):
    """`a` and `b` are [steps, lanes, elements], and the sums pass from step to step."""
    simulator = functools.cache(lambda chip: Simulator(build_dir, chip, SOURCE, KERNELS))

    def launch(chip, kernel, a, b, c):
        element, sums = "bf16" if "bf16" in kernel else "f16", np.array(c, order="C")
        simulator(chip).launch(kernel, bits_of(a, element), bits_of(b, element), sums, len(a))
        return sums

    return launch


def gfx11_dot2(a, b, c, element):
    """The model of ROCm/rocm-systems#12056, which was checked against a gfx1151."""

    def exponent(value):
        return math.frexp(value)[1] - 1

    pairs = list(zip(a, b, strict=True))
    places = [
        sum(max(exponent(v), LEAST_EXPONENT[element]) for v in pair) - 24 for pair in pairs if all(pair)
    ]
    places += [exponent(c) - 26] if c else []
    if not places:
        return 0.0
    unit, frame, total = Fraction(2) ** max(places), math.copysign(1, c), 0
    for term in [c, *(x * y for x, y in pairs)]:
        units = math.floor(abs(Fraction(term)) / unit)
        total += units if math.copysign(1, term) == frame else ~units
    return float(np.float32(frame * total * float(unit)))


def wide_values(rng, shape, element):
    """Of many sizes, with zeros of both signs, and for f16 with subnormals."""
    values = rng.normal(size=shape) * 2.0 ** rng.integers(-18, 6, shape)
    return rounded(values * (rng.random(shape) > 0.1), element)


@pytest.mark.parametrize("element", ["f16", "bf16"])
def test_gfx11s_dot2_has_the_bits_of_the_published_model(run, element):
    rng = np.random.default_rng(1)
    for _ in range(40):
        a, b = wide_values(rng, (2, 1, 32, 2), element)
        c = (wide_values(rng, 32, element) * rng.random(32)).astype(np.float32)
        want = [gfx11_dot2(*lane, element) for lane in zip(a[0], b[0], c.tolist(), strict=True)]
        equal(run("gfx1151", f"dot_{element}", a, b, c), want)


def test_gfx11_misses_a_sum_of_small_whole_numbers(run):
    """The issue's first two cases: 1 + 3 * 8 + 8 * 4 is exact, and with -1 it is not."""
    a, b, c = np.resize([3, 8], (1, 32, 2)), np.resize([8, 4], (1, 32, 2)), np.resize([1, -1], 32)
    equal(run("gfx1201", "dot_f16", a, b, c.astype(np.float32))[:2], [57, 55])
    exact, inexact = run("gfx1100", "dot_f16", a, b, c.astype(np.float32))[:2]
    assert exact == 57
    assert 0 < inexact - 55 < 1e-5


@pytest.mark.parametrize("element", ["f16", "bf16"])
def test_gfx11s_wmma_is_a_chain_of_dot2(run, element):
    rng = np.random.default_rng(2)
    a, b, c = wide_values(rng, (3, 16, 16), element)
    want = c.copy()
    for row, column, pair in np.ndindex(16, 16, 8):
        k = slice(2 * pair, 2 * pair + 2)
        want[row, column] = gfx11_dot2(a[row, k], b[k, column], want[row, column], element)
    got = run("gfx1100", f"wmma_{element}", [a[WMMA["A"]]], [b[WMMA["B"]]], c[WMMA["C"]].astype(np.float32))
    equal(got, want[WMMA["D"]])


def test_a_long_sum_on_gfx11_drifts_towards_zero(run):
    a, b = rounded(np.random.default_rng(3).normal(size=(2, 4096, 16, 16)), "f16")
    want = (a @ b).sum(0)[WMMA["D"]]
    got = run("gfx1100", "wmma_f16", a[:, *WMMA["A"]], b[:, *WMMA["B"]], np.zeros((32, 8), np.float32))
    assert -4e-4 < np.sum((got - want) * want) / np.sum(want**2) < -1e-4


def test_gfx11_keeps_infinities_and_nans(run):
    a = np.resize([[np.inf, 1], [np.inf, -np.inf], [np.nan, 1], [1, 1]], (1, 32, 2))
    got = run("gfx1100", "dot_f16", a, np.ones_like(a), np.resize(np.float32([1, 1, 1, -np.inf]), 32))
    equal(got[:4], [np.inf, np.nan, np.nan, -np.inf])


@pytest.mark.parametrize(
    ("chip", "kernel", "flushes"),
    [
        *(("gfx90a", kernel, True) for kernel in ("dot_f16", "mfma_f16", "mfma_bf16")),
        *(("gfx942", kernel, False) for kernel in ("dot_f16", "mfma_f16", "mfma_bf16")),
        *(
            ("gfx1100", kernel, "bf16" in kernel)
            for kernel in ("dot_f16", "dot_bf16", "wmma_f16", "wmma_bf16")
        ),
    ],
)
def test_subnormal_factors(run, chip, kernel, flushes):
    instruction, element = kernel.split("_")
    lanes, least = 32 if chip == "gfx1100" else 64, 2.0 ** LEAST_EXPONENT[element]
    held, sums, k = {"dot": (2, 1, 2), "mfma": (4, 4, 16), "wmma": (16, 8, 16)}[instruction]
    ones, c = np.ones((1, lanes, held)), np.zeros((lanes, sums), np.float32)
    for small, kept in ((least, True), (least / 2, not flushes)):
        for a, b in ((small * ones, 256 * ones), (256 * ones, small * ones)):
            equal(run(chip, kernel, a, b, c), 256 * small * k * kept)


@pytest.mark.parametrize(("chip", "want"), [("gfx90a", 0), ("gfx942", 2.0**-136)])
def test_subnormal_sums(run, chip, want):
    tiny = np.full((1, 64, 4), 2.0**-70)
    equal(run(chip, "mfma_bf16", tiny, tiny, np.zeros((64, 4), np.float32)), want)


def test_packed_f16_rounds_once_when_fused_and_twice_when_not(run):
    """The first products lie halfway between two halves, and the addend is too small for f32 to keep."""
    rng = np.random.default_rng(4)
    a, b, c = wide_values(rng, (3, 32, 2), "f16")
    a[:2], b[:2], c[:2] = 1.5 * 64, [[1025 / 16], [1027 / 16]], [2.0**-24, -(2.0**-24)]
    want = (a * b + c).astype(np.float16)
    assert (want[:2, 0] != want[:2, 1]).all()
    equal(run("gfx1201", "fused", [a], [b], c.astype(np.float16)), want)
    equal(
        run("gfx1201", "apart", [a], [b], c.astype(np.float16)),
        (rounded(a * b, "f16") + c).astype(np.float16),
    )
