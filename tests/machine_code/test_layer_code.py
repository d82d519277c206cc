"""The machine code of `experts` and `moe`, at the sizes of real models."""

from pathlib import Path

import pytest
from code_objects import FAMILIES, FLAGSHIPS, LOAD, MATRIX, NARROW_LDS, VECTOR, WIDE_LOAD, read_bundle

SPECS = sorted((Path(__file__).parents[2] / "specs").glob("*.lua"))
# gfx1102 has RDNA3's small register file.
CHIPS = [*FAMILIES, "gfx1102"]
# Every run builds each chip once, with one format in gate and up and another in down. gfx11, whose operands are the
# largest, gets the widest pieces. Each format on its own, on every chip, is a long test.
PAIRS = {
    "gfx906": ("mxfp4", "f16"),
    "gfx908": ("q4_k", "q4_0"),
    "gfx90a": ("iq4_nl", "q4_1"),
    "gfx942": ("fp8_block", "iq4_xs"),
    "gfx950": ("iq2_xxs", "q5_0"),
    "gfx1030": ("q8_0", "q5_1"),
    "gfx1100": ("q6_k", "q2_k"),
    "gfx1201": ("q5_k", "bf16"),
    "gfx1102": ("q3_k", "f32"),
}


@pytest.fixture(scope="module")
def bundle(wavesmith, root, tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    wavesmith("build", root / "specs/qwen3-30b-q4_k.lua", "-o", folder, "--target", ",".join(FLAGSHIPS))
    return folder / "qwen3-30b-q4_k.wsb"


@pytest.fixture(scope="module", params=FLAGSHIPS)
def q4_k(wavesmith, bundle, request):
    return read_bundle(wavesmith, bundle)["layer", request.param]


def products(layer, tokens, pattern):
    """The two launches that read the experts' weights."""
    found = [symbol for symbol in layer.launches(tokens) if layer.code(symbol).count(pattern)]
    assert len(found) == 2
    return found


def test_a_models_bundle_for_four_targets_is_under_5_mb(wavesmith, bundle):
    assert len(read_bundle(wavesmith, bundle)) == 4
    assert bundle.stat().st_size < 5_000_000


def test_a_model_stays_in_registers(q4_k):
    q4_k.assert_sound()


@pytest.mark.parametrize("tokens", [1, 4])
def test_decode_is_straight_code_on_wide_loads_with_waves_to_spare(q4_k, tokens):
    for symbol in products(q4_k, tokens, "v_dot4"):
        code = q4_k.code(symbol)
        # A piece of 64 weights is three loads and 16 products.
        assert code.count(WIDE_LOAD) >= code.count("v_dot4") // 16 * 3
        assert q4_k.entries[symbol]["occupancy"] * q4_k.wave >= 320
        work = code.densest("v_dot4")
        assert work.count("v_dot4") >= 16
        assert work.count(VECTOR) < 2 * 4 * work.count("v_dot4")  # two a weight


@pytest.mark.parametrize(("tokens", "tile"), [(128, 16), (512, 48), (4096, 96)])
def test_prefill_spends_under_four_instructions_on_a_weight(q4_k, tokens, tile):
    product = MATRIX + r"_f32_16x16x16_b?f16"
    for symbol in products(q4_k, tokens, product):
        assert symbol.endswith(f"_{tile}")
        loop = q4_k.code(symbol).loop_with(product)
        # An instruction takes 16 x 16 weights, and each 16 tokens of the tile take the same ones.
        weights = loop.count(product) * 16 * 16 / (tile / 16) / q4_k.wave
        assert loop.count(VECTOR) < 4 * weights
        # The compiler trims a block's header where a round needs none of its last word.
        trimmed = loop.count("global_load_(b96|dwordx3)")
        assert loop.count(LOAD) == loop.count(WIDE_LOAD) + trimmed > 4 * trimmed
        assert not loop.matching(NARROW_LDS)


@pytest.mark.parametrize(
    ("up", "down", "target"),
    [(*PAIRS[target], target) for target in CHIPS]
    + [
        pytest.param(weights, weights, target, marks=pytest.mark.full)
        for pair in PAIRS.values()
        for weights in pair
        for target in CHIPS
    ],
)
def test_every_format_stays_in_registers_and_converts_cheaply(compiled, up, down, target):
    spec = f"""experts "op" {{
      experts = 256, k = 6, hidden = 4096, intermediate = 2048, activation = "swiglu",
      formats = {{ gate = "{up}", up = "{up}", down = "{down}" }},
    }}"""
    op = compiled(spec, target)["op"]
    op.assert_sound()
    for symbol in op.launches(4096):
        if op.code(symbol).count(MATRIX):
            # Rounding to bf16 in software would test each weight for a NaN.
            assert not op.code(symbol).loop_with(MATRIX).matching("v_cmp_[ou]_f")


@pytest.mark.parametrize(
    ("spec", "target"),
    [
        pytest.param(spec, target, id=f"{spec.stem}-{target}", marks=[] if in_ci else pytest.mark.full)
        for spec in SPECS
        for target in CHIPS
        for in_ci in [(spec.stem, target) == ("gpt-oss-20b", "gfx1201")]
    ],
)
def test_the_shipped_specs_stay_in_registers(compiled, spec, target):
    for kernel in compiled(spec, target).values():
        kernel.assert_sound()
