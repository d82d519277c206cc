"""Qwen3-30B's layer in the model of `wavesmith inspect --card`: the counts of its loops, and its cliffs."""

import itertools
import json

import pytest

# The multiply-adds per cycle and SIMD of gate and up in q4_k, as whole numbers, and the least waves a SIMD.
TOKENS = (128, 512, 4096)
BARS = {
    "gfx906": ((18, 28, 28), 2),
    "gfx1030": ((40, 55, 55), 6),
    "gfx1100": ((82, 108, 115), 6),
    "gfx1201": ((125, 188, 215), 6),
    "gfx942": ((100, 190, 245), 2),
}
SHARE_OF_BARS = {"q4_k": 1, "mxfp4": 0.85, "q6_k": 0.85, "q8_0": 0.85}

FIRST, LAST = 8, 1024  # and above that, both sides of each change of variant
OVER_THE_NEXT, OVER_ONE_FEWER = 1.15, 1.30
OVER_THE_BEST = 1.15  # of the variant that runs, over the fastest of the bundle
OTHER_CHIPS = ["gfx908", "gfx90a", "gfx950", "gfx1035", "gfx1102", "gfx1103", "gfx1151", "gfx1200"]


@pytest.fixture
def layer(compiled, root):
    def build(chip, weights="q4_k"):
        spec = (root / "specs/qwen3-30b-q4_k.lua").read_text()
        assert spec.count('"q4_k"') == 3
        return compiled(spec.replace('"q4_k"', f'"{weights}"'), chip)["layer"]

    return build


@pytest.fixture
def modelled(wavesmith):
    def calls(layer, chip, tokens):
        done = wavesmith(
            "inspect", layer.bundle, "--card", chip, "--tokens", ",".join(map(str, tokens)), "--json"
        )
        return json.loads(done.stdout)["model"]["kernels"][0]["calls"]

    return calls


@pytest.mark.parametrize("chip", BARS)
@pytest.mark.parametrize(
    "weights",
    [pytest.param(name, marks=[] if name == "q4_k" else pytest.mark.full) for name in SHARE_OF_BARS],
)
def test_gate_and_up_reach_their_rate_with_waves_to_spare(layer, modelled, chip, weights):
    rates, waves = BARS[chip]
    misses = []
    for call, rate in zip(modelled(layer(chip, weights), chip, TOKENS), rates, strict=True):
        product = max(call["launches"], key=lambda launch: launch["multiply_adds"])
        assert product["multiply_adds"] == call["tokens"] * 8 * 2 * 768 * 2048
        assert product["loop"]["is_loop"]
        found = round(product["loop"]["rate"]), product["waves"], product["spills"]
        if found[0] < SHARE_OF_BARS[weights] * rate or found[1] < waves or found[2]:
            misses.append("{symbol} has the rate {}, {} waves and {} spills".format(*found, **product))
    assert not misses, "; ".join(misses)


@pytest.mark.parametrize("chip", BARS)
def test_no_tile_is_wider_than_its_tokens_need(layer, modelled, chip):
    """A wider one would raise the rate with products that nobody asked for."""
    for call, widest in zip(modelled(layer(chip), chip, TOKENS), (16, 48, 96), strict=True):
        assert max(call["launches"], key=lambda launch: launch["multiply_adds"])["tile_tokens"] <= widest


def fastest_ranges(calls):
    runs = itertools.groupby(calls, lambda call: min(call["variants_us"], key=call["variants_us"].get))
    return ", ".join(f"{name} to {list(run)[-1]['tokens']}" for name, run in runs)


@pytest.mark.parametrize(
    "chip", [*BARS, *(pytest.param(chip, marks=pytest.mark.full) for chip in OTHER_CHIPS)]
)
def test_no_token_count_is_a_cliff_or_has_a_poor_variant(layer, modelled, chip):
    """A failure gives the boundaries that the model wants."""
    built = layer(chip)
    changes = [variant["min_tokens"] for variant in built.variants if variant["min_tokens"] > LAST]
    calls = modelled(built, chip, [f"{FIRST}-{LAST}", *(f"{tokens - 1}-{tokens}" for tokens in changes)])
    assert len(calls) > LAST - FIRST
    cliffs = [
        f"{fewer['tokens']} tokens take {fewer['us']:.0f} us and {more['tokens']} take {more['us']:.0f}"
        for fewer, more in itertools.pairwise(calls)
        if more["tokens"] == fewer["tokens"] + 1
        and not 1 / OVER_THE_NEXT <= more["us"] / fewer["us"] <= OVER_ONE_FEWER
    ]
    assert not cliffs, f"{'; '.join(cliffs)}. The fastest are: {fastest_ranges(calls)}"
    poor = {
        call["tokens"] for call in calls if call["us"] > OVER_THE_BEST * min(call["variants_us"].values())
    }
    assert not poor, f"{sorted(poor)} tokens. The fastest are: {fastest_ranges(calls)}"
