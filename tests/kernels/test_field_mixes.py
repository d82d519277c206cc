"""Seeded mixes of a spec's fields. Each field has tests of its own, and these find the ones that clash."""

import random

import pytest
from cref import ACTIVATIONS, FORMATS
from kernel_rig import GPU, lua, slow

CHIPS = ["gfx906", "gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1201"]
FLOATS = ["f32", "f16", "bf16"]
LAYER_FLAGS = ["biases", "expert_scale", "global_scales", "batch_invariant"]
ROUTER_FLAGS = ["renormalize", "select_bias", "logit_bias"]
# Llama 4's weights on the input, in the staged tiles that two formats for gate and up need.
STAGED_INPUT_WEIGHTS = (
    'experts "op" { experts = 4, k = 1, hidden = 64, intermediate = 64, apply_weights = "input",'
    ' formats = { gate = "f16", up = "bf16" } }'
)


def flags(rng, names):
    return {name: rng.random() < 0.4 for name in names}


def formats(rng, activation):
    gate, up, down = rng.choices(FORMATS, k=3)
    first = {} if activation == "relu2" else {"gate": rng.choice([gate, up, up])}
    return first | {"up": up, "down": down}


def mixed_spec(seed):
    rng = random.Random(seed)
    activation = rng.choice(ACTIVATIONS)
    fields = flags(rng, LAYER_FLAGS) | {
        "hidden": 256,
        "intermediate": 256,
        "activation": activation,
        "formats": formats(rng, activation),
        "dtype": rng.choice(FLOATS),
        "apply_weights": rng.choice(["output", "input"]),
        "addressing": rng.choice(["stride", "table"]),
    }
    if activation.startswith("swiglu_"):
        fields["limit"] = 7
    if rng.random() < 0.4:
        fields["shared"] = flags(rng, ["gated"]) | {"intermediate": 256, "formats": formats(rng, activation)}
    counts = {"experts": rng.choice([4, 16]), "k": rng.choice([1, 3])}
    if rng.random() < 0.5:
        return f'experts "op" {lua(fields | counts)}'
    fields["formats"]["router"] = rng.choice(FLOATS)
    router = counts | flags(rng, ROUTER_FLAGS) | rng.choice([{}, {"hidden": 128}])
    return f'moe "op" {lua(fields | {"router": router})}'


@pytest.fixture
def check(wavesmith, nvrtc_root, tmp_path):
    def run(text, chip):
        spec = tmp_path / "s.lua"
        spec.write_text(text)
        build = ("build", spec, "-o", tmp_path / "out", "--bundle-only", "--target", f"{chip},sm_90")
        env = {"CUDA_PATH": nvrtc_root, "WAVESMITH_CACHE": str(tmp_path / "cache")}
        assert "2 compiled" in wavesmith(*build, env=env).stdout
        assert " passed, 0 failed" in wavesmith("test", spec, "-d", GPU or f"sim:{chip}").stdout

    return run


def test_weights_on_the_input_of_a_staged_tile(check):
    check(STAGED_INPUT_WEIGHTS, "gfx1100")


def test_outliers_in_a_short_vector(check):
    """Three of its 16 runs raise the mean by which the coarse ones would be chosen."""
    weights = 'formats = { gate = "q5_k", up = "q5_k", down = "q5_k" }'
    check(f'experts "op" {{ experts = 4, k = 2, hidden = 256, intermediate = 256, {weights} }}', "gfx1151")


@pytest.mark.parametrize("seed", [slow(seed) for seed in range(36)])
def test_a_mix_compiles_for_both_vendors_and_is_right(check, seed):
    check(mixed_spec(seed), CHIPS[seed % len(CHIPS)])
