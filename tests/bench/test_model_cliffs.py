"""In the model, no token count is a bad one for Qwen3-30B's layer. A failure gives the boundaries that it wants."""

import itertools
import json

import pytest

FIRST, LAST = 8, 1024  # and above that, both sides of each change of variant
OVER_THE_NEXT, OVER_ONE_FEWER = 1.15, 1.30
QUICK = ["gfx1100", "gfx1201"]
OTHERS = [
    "gfx906",
    "gfx908",
    "gfx90a",
    "gfx942",
    "gfx950",
    "gfx1030",
    "gfx1035",
    "gfx1102",
    "gfx1103",
    "gfx1151",
]


def fastest_ranges(calls):
    runs = itertools.groupby(calls, lambda call: min(call["variants_us"], key=call["variants_us"].get))
    return ", ".join(f"{name} to {list(run)[-1]['tokens']}" for name, run in runs)


@pytest.mark.parametrize("chip", [*QUICK, *(pytest.param(chip, marks=pytest.mark.full) for chip in OTHERS)])
def test_no_token_count_is_a_cliff(wavesmith, root, tmp_path, chip):
    wavesmith("build", root / "specs/qwen3-30b-q4_k.lua", "-o", tmp_path, "--target", chip, "--bundle-only")
    bundle = tmp_path / "qwen3-30b-q4_k.wsb"
    (build,) = json.loads(wavesmith("inspect", bundle, "--json").stdout)["kernels"][0]["builds"]
    changes = [variant["min_tokens"] for variant in build["variants"] if variant["min_tokens"] > LAST]
    ranges = ",".join([f"{FIRST}-{LAST}", *(f"{tokens - 1}-{tokens}" for tokens in changes)])
    done = wavesmith("inspect", bundle, "--card", chip, "--tokens", ranges, "--json")
    calls = json.loads(done.stdout)["model"]["kernels"][0]["calls"]
    assert len(calls) > LAST - FIRST
    cliffs = [
        f"{fewer['tokens']} tokens take {fewer['us']:.0f} us and {more['tokens']} take {more['us']:.0f}"
        for fewer, more in itertools.pairwise(calls)
        if more["tokens"] == fewer["tokens"] + 1
        and not 1 / OVER_THE_NEXT <= more["us"] / fewer["us"] <= OVER_ONE_FEWER
    ]
    assert not cliffs, f"{'; '.join(cliffs)}. The fastest are: {fastest_ranges(calls)}"
