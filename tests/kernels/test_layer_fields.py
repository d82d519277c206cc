"""Every activation and every field of `experts` and `moe`."""

import cref
import numpy as np
import pytest
from kernel_rig import FAMILIES, GPU, WAVES, Rig, assert_same_bits, distinct
from layers import check_layer, layer, random_inputs

SMALL = {"hidden": 96, "intermediate": 64}
ROUTER = {"experts": 8, "k": 2}


def shared(name, **fields):
    return {"intermediate": 160, "formats": dict.fromkeys(["gate", "up", "down"], name)} | fields


LAYERS = {
    "geglu": layer("f16", hidden=75, intermediate=33, activation="geglu", expert_scale=True, dtype="bf16"),
    "relu2": layer("q4_0", **SMALL, activation="relu2", biases=True, shared={"intermediate": 32}),
    "clamp": layer("bf16", **SMALL, activation="swiglu_clamp", limit=2, shared=shared("f16", limit=4)),
    "late_clamp": layer("f32", **SMALL, activation="swiglu_late_clamp", limit=1.5, experts=2, k=5),
    "oai": layer("mxfp4", **SMALL, activation="swiglu_oai", limit=7, biases=True, dtype="f16"),
    "situ": layer("f16", **SMALL, activation="situ", tile={"m": 32, "n": 64, "k": 64}),
    "on_input": layer("q8_0", **SMALL, apply_weights="input", expert_scale=True, biases=True),
    "block_scales": layer("fp8_block", hidden=200, intermediate=130, shared=shared("fp8_block", gated=True)),
    "moe_softmax": layer("q4_k", down="q6_k", router=ROUTER | {"renormalize": True}),
    "moe_groups": layer(
        "q8_0",
        **SMALL,
        formats={"router": "f16"},
        router={"experts": 12, "k": 3, "score": "sigmoid", "select_bias": True, "scale": 2.5}
        | {"groups": {"count": 3, "keep": 2}, "renormalize": {"epsilon": 1e-20}},
        shared=shared("q5_0", gated=True),
    ),
    "moe_own_input": layer(
        "bf16",
        **SMALL,
        dtype="bf16",
        formats={"router": "bf16"},
        router=ROUTER | {"hidden": 41, "logit_bias": True, "ids_dtype": "i64", "weights_dtype": "bf16"},
        expert_scale=True,
    ),
    "moe_given": layer(
        "f16",
        **SMALL,
        dtype="f16",
        router=ROUTER
        | {"select": "given", "score": "sqrt_softplus", "renormalize": True, "ids_dtype": "i64"},
        apply_weights="input",
    ),
}


def layers_on_families():
    for index, name in enumerate(LAYERS):
        for target in distinct(FAMILIES):
            covering = target.startswith("gfx") if GPU else target == FAMILIES[(index + 6) % len(FAMILIES)]
            yield pytest.param(name, target, marks=[] if covering else pytest.mark.full)


@pytest.mark.parametrize(("name", "target"), list(layers_on_families()))
def test_fields(name, target):
    fields = LAYERS[name]
    rig = Rig("moe" if "router" in fields else "experts", fields, target)
    gain = 8 if name == "situ" else fields.get("limit", 1)
    starts = rig.starts(5000 if GPU else 120)
    calls = [(tokens, "packed") for tokens in starts] + [(2, "aligned"), (18, "aligned"), (19, "odd")]
    for index, (tokens, layout) in enumerate(calls):
        got, want = check_layer(rig, tokens, layout, gain, beta=-(index % 3) / 2, first_expert=index % 2)
        if "ids" in got:
            np.testing.assert_array_equal(got["ids"], want["ids"])
        if "weights" in got:
            rounding = cref.describe(rig.infos["weights"].type).rounding
            np.testing.assert_allclose(got["weights"], want["weights"], 2e-5 + rounding)


@pytest.mark.parametrize("target", distinct(WAVES))
def test_moe_has_the_routers_bits_for_exact_logits(target):
    """Small multiples of 1/8 sum exactly in any order, and give many ties."""
    rig, rng = Rig("moe", LAYERS["moe_softmax"], target), np.random.default_rng(1)
    for tokens in rig.starts(5000 if GPU else 20):
        inputs = random_inputs(rig, tokens)
        inputs |= {"x": rng.integers(-1, 2, (tokens, 256)), "router": rng.integers(-1, 2, (8, 256)) / 8}
        got = rig.run(tokens, inputs)
        del got["y"]
        assert_same_bits(got, rig.reference(tokens, inputs))


@pytest.mark.parametrize("target", distinct(WAVES))
def test_a_nan_in_moe_reaches_no_other_token(target):
    rig = Rig("moe", LAYERS["moe_softmax"], target)
    for tokens in (2, 17):
        inputs = random_inputs(rig, tokens)
        clean = rig.run(tokens, inputs)
        inputs["x"][0, 9] = np.nan
        spoilt = rig.run(tokens, inputs)
        assert_same_bits(rig.rows(spoilt, slice(1, None)), rig.rows(clean, slice(1, None)))
        assert (spoilt["ids"][0].tolist(), spoilt["weights"][0].tolist()) == ([0, 1], [0, 0])
