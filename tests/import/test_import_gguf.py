"""`import` of well-formed GGUF files."""

import struct

import gguf
import pytest
from gguf_models import E, K, block, write
from model_families import EPSILON, SIGMOID, SOFTMAX, V3, formats
from spec_reader import comment_of, kernels_of

BIAS = ["exp_probs_b.bias"]
NORM = {"expert_weights_norm": True}
GROUP_KEYS = {"expert_group_count": 4, "expert_group_used_count": 2}
MIXED = {
    1: block(256, 256, "q4_k", "q6_k"),
    2: block(256, 256, "q4_k"),
    3: block(256, 256, "q4_k", fused=True),
    10: block(256, 256, "q4_k", "q6_k"),
}


@pytest.fixture
def imported(wavesmith, tmp_path):
    def run(architecture, blocks, keys=(), *options, status=0):
        write(tmp_path / "a model.gguf", architecture, blocks, keys)
        done = wavesmith("import", tmp_path / "a model.gguf", *options, status=status)
        return done.stderr if status else done.stdout

    return run


def ungated(tensors):
    return {
        name: t for name, t in tensors.items() if not name.startswith(("ffn_gate_exps", "ffn_gate_shexp"))
    }


def groups(score):
    return {"groups": {"count": 4, "keep": 2, "score": score}}


def clamped(shared_limit):
    shared = {"intermediate": 64, "formats": formats("f16"), "limit": shared_limit}
    return {"activation": "swiglu_clamp", "limit": 10, "shared": shared}


PLAIN_SOFTMAX = ["llama", "qwen3moe", "qwen3next", "qwen35moe", "granitemoe", "granitehybrid", "hunyuan-moe"]
PLAIN_SOFTMAX += ["minimax-01"]
LIKE_V3 = ["glm4moe", "glm-dsa", "deepseek32", "dots1", "exaone-moe", "glm5next", "glm5-next"]
GLM = NORM | {"expert_gating_func": 2, "expert_weights_scale": 2.5, "swiglu_clamp_exp": 10.0}
V41 = NORM | {"expert_gating_func": 4, "expert_weights_scale": 1.5, "swiglu_clamp_exp": 10.0}
V41_RULE = {"score": "sqrt_softplus", "select_bias": True, "scale": 1.5}
WITH_SHARED = block(shared="f16", vectors=BIAS)

RULES = [
    *[(name, {}, block(), SOFTMAX, {}) for name in PLAIN_SOFTMAX],
    *[(name, {}, block(), {"score": "softmax"}, {}) for name in ["qwen2moe", "olmoe", "deepseek2"]],
    *[(name, NORM, block(vectors=BIAS), V3, {}) for name in LIKE_V3],
    *[(name, {}, block(vectors=BIAS), V3, {}) for name in ["mimo2", "kimi-linear"]],
    *[
        (
            "qwen4exp",
            {"expert_weights_scale": 2.0},
            block(fused=fused, shared="f16", vectors=["ffn_gate_inp_shexp.weight", "hc_ffn_up.weight"]),
            {**SOFTMAX, "scale": 2},
            {"shared": {"intermediate": 64, "formats": formats("f16"), "gated": True}},
        )
        for fused in (False, True)
    ],
    ("glm5next", GLM | {"swiglu_clamp_shexp": 10.0}, WITH_SHARED, {**V3, "scale": 2.5}, clamped(10)),
    ("glm5next", GLM, WITH_SHARED, {**V3, "scale": 2.5}, clamped(3e38)),
    ("glm5-next", GLM | {"expert_gating_func": None}, WITH_SHARED, {**V3, "scale": 2.5}, clamped(10)),
    (
        "deepseek41",
        V41 | {"hash_layer_count": 3},
        WITH_SHARED,
        V41_RULE | {"renormalize": EPSILON},
        clamped(10),
    ),
    ("deepseek41", V41 | {"expert_used_count": 1}, WITH_SHARED, V41_RULE | {"k": 1}, clamped(10)),
    (
        "glm4moe",
        {"expert_weights_scale": 0.0},
        block(vectors=BIAS),
        {"score": "sigmoid", "select_bias": True},
        {},
    ),
    ("deepseek2", GROUP_KEYS, block(), {"score": "softmax", **groups("max")}, {}),
    (
        "deepseek2",
        GROUP_KEYS | NORM | {"expert_gating_func": 2, "expert_weights_scale": 2.827},
        block(vectors=BIAS),
        {**V3, **groups("top2"), "scale": 2.827},
        {},
    ),
    ("deepseek2", NORM | {"block_count": 47, "vocab_size": 154880}, block(vectors=BIAS), V3, {}),
    ("deepseek2", {"expert_gating_func": 3}, block(), SOFTMAX, {}),
    ("llama4", NORM, block(), {"score": "sigmoid"}, {"apply_weights": "input"}),
    ("minimax-m2", {"expert_gating_func": 2}, block(vectors=BIAS), SIGMOID, {}),
    ("minimax-m3", NORM, block(vectors=BIAS), SIGMOID, {"activation": "swiglu_oai", "limit": 7}),
    ("lfm2moe", {}, block(vectors=BIAS), {**SIGMOID, "renormalize": {"epsilon": 1e-6}}, {}),
    (
        "ernie4_5-moe",
        {},
        block(vectors=BIAS),
        {**SOFTMAX, "select_bias": True, "renormalize": {"floor": 1e-12}},
        {},
    ),
    (
        "gemma4",
        {},
        block(fused=True, vectors=["ffn_down_exps.scale", "ffn_gate_inp.scale"]),
        {**SOFTMAX, "hidden": 64},
        {"activation": "geglu", "expert_scale": True},
    ),
    (
        "nemotron_h_moe",
        NORM | {"moe_latent_size": 32},
        ungated(block(latent=32, shared="f16", vectors=BIAS)),
        {**V3, "hidden": 64},
        {"activation": "relu2", "hidden": 32, "formats": {"up": "f16", "down": "f16", "router": "f32"}},
    ),
    (
        "kimi-k3",
        NORM | {"expert_latent_length": 32, "activation.situ_beta": 4.0},
        block(latent=32, shared="f16", vectors=BIAS),
        {**V3, "hidden": 64},
        {"activation": "situ", "hidden": 32},
    ),
    (
        "step35",
        NORM | {"swiglu_clamp_exp": [0.0, 7.0], "swiglu_clamp_shexp": [0.0, 16.0]},
        block(shared="q8_0", vectors=BIAS),
        SIGMOID,
        {
            "activation": "swiglu_late_clamp",
            "limit": 7,
            "shared": {"intermediate": 64, "formats": formats("q8_0"), "limit": 16},
        },
    ),
]


@pytest.mark.parametrize(
    ("architecture", "keys", "tensors", "router", "fields"), RULES, ids=[r[0] for r in RULES]
)
def test_each_architecture_has_its_rule(imported, architecture, keys, tensors, router, fields):
    plain = {"layers": [1], "hidden": 64, "intermediate": 32, "activation": "swiglu"}
    plain |= {"formats": {**formats("f16"), "router": "f32"}, "router": {"experts": E, "k": K, **router}}
    assert kernels_of(imported(architecture, {1: tensors}, keys)) == {"layer": plain | fields}


def test_layers_are_grouped_by_their_formats(imported):
    spec = imported("qwen3moe", MIXED)
    kinds = {
        name: (k["layers"], k["formats"]["up"], k["formats"]["down"]) for name, k in kernels_of(spec).items()
    }
    assert kinds == {"layer_1": ([1, 10], "q4_k", "q6_k"), "layer_2": ([2, 3], "q4_k", "q4_k")}
    assert "ffn_gate_up_exps" in comment_of(spec)
    assert kernels_of(imported("qwen3moe", MIXED, {}, "--format", "q8_0"))["layer"]["layers"] == [1, 2, 3, 10]


def test_hash_layers_are_their_own_kind(imported):
    half_router = {"ffn_gate_inp.weight": ("f16", (E, 64))}
    hashed, routed = (block(vectors=v) | half_router for v in (["ffn_gate_tid2eid.weight"], BIAS))
    keys = NORM | {"swiglu_clamp_exp": [10.0] * 3, "block_count": 4, "nextn_predict_layers": 1}
    spec = imported("deepseek4", {0: hashed, 1: hashed, 2: routed, 3: routed}, keys)
    first, second = kernels_of(spec).values()
    rule = {"experts": E, "k": K, "score": "sqrt_softplus", "renormalize": EPSILON}
    assert (first["layers"], first["router"]) == ([0, 1], rule | {"select": "given"})
    assert (second["layers"], second["router"]) == ([2], rule | {"select_bias": True})
    assert (second["activation"], second["limit"], second["formats"]["router"]) == ("swiglu_clamp", 10, "f16")
    assert "Layer 3" in comment_of(spec)


@pytest.mark.sanitize
def test_any_part_of_a_split_model_gives_the_whole(imported, wavesmith, tmp_path):
    write(tmp_path / "split.gguf", "qwen3moe", MIXED, split_max_tensors=5, small_first_shard=True)
    parts = sorted(tmp_path.glob("split-*.gguf"))
    assert len(parts) > 3
    whole = imported("qwen3moe", MIXED)
    assert [wavesmith("import", part).stdout for part in parts] == [whole] * len(parts)

    renamed = parts[1].rename(tmp_path / "renamed.gguf")
    assert parts[1].name in wavesmith("import", parts[0], status=2).stderr
    assert "-00002-of-" in wavesmith("import", renamed, status=2).stderr
    parts[1].write_bytes(parts[2].read_bytes())
    assert "split.no" in wavesmith("import", parts[0], status=2).stderr
    parts[1].write_bytes(renamed.read_bytes()[:-100])
    assert f"{parts[1].name}: the file is cut" in wavesmith("import", parts[0], status=2).stderr


def test_a_model_is_known_by_its_content_and_its_text_stays_out(imported, wavesmith, tmp_path):
    code = '\n]]"} os.exit(7) -- */ EVIL'
    keys = {"general.name": code, "nested": [[1, 2], [3]], code: code * 100}
    write(tmp_path / "sha256-0123", "llama", {0: block() | {code: ("f32", (4,))}}, keys, alignment=256)
    assert wavesmith("import", tmp_path / "sha256-0123").stdout == imported("llama", {0: block()})


# What llama-quantize writes. The `gguf` package does not have q2_0 yet.
QUANTISED = """q4_0 q4_1 q5_0 q5_1 q8_0 q2_k q3_k q4_k q5_k q6_k iq1_s iq1_m iq2_xxs iq2_xs iq2_s iq3_xxs iq3_s
    iq4_nl iq4_xs tq1_0 tq2_0 q1_0 mxfp4 nvfp4 f16 bf16 f32"""


def test_every_type_of_llama_quantize_imports(imported):
    names = QUANTISED.split()
    spec = imported("qwen3moe", {layer: block(256, 256, name) for layer, name in enumerate(names)})
    assert [kernel["formats"] for kernel in kernels_of(spec).values()] == [
        {**formats(name), "router": "f32"} for name in names
    ]
    assert "global_scales" not in spec


def test_q2_0_imports(wavesmith, tmp_path):
    """Its 18 bytes hold 64 values, so it fits where q4_0 was written."""
    path = tmp_path / "model.gguf"
    write(path, "llama", {0: block(64, 64, "q4_0")})
    before, after = (struct.pack("<3QI", 64, 64, E, kind) for kind in (gguf.GGMLQuantizationType.Q4_0, 42))
    path.write_bytes(path.read_bytes().replace(before, after))
    assert kernels_of(wavesmith("import", path).stdout)["layer"]["formats"] == {
        **formats("q2_0"),
        "router": "f32",
    }


def scales(matrices, kind="scale"):
    return [f"ffn_{matrix}.{kind}" for matrix in matrices]


ROUTED, SHARED = ([f"{name}_{kind}" for name in ("gate", "up", "down")] for kind in ("exps", "shexp"))


@pytest.mark.sanitize
@pytest.mark.parametrize(
    ("architecture", "tensors"),
    [
        ("qwen3moe", block(64, 64, "nvfp4", vectors=scales(ROUTED))),
        ("qwen3moe", block(64, 64, "q8_0", vectors=scales(ROUTED))),
        ("qwen3moe", block(64, 64, "q8_0", "nvfp4", vectors=scales(["down_exps"]))),
        ("gemma4", block(64, 64, "nvfp4", fused=True, vectors=scales(["gate_up_exps", "down_exps"]))),
        (
            "glm4moe",
            block(
                64,
                64,
                "nvfp4",
                shared="nvfp4",
                vectors=scales(ROUTED + SHARED) + scales(ROUTED + SHARED, "input_scale"),
            ),
        ),
    ],
    ids=["nvfp4", "requantised", "down-alone", "fused", "modelopt"],
)
def test_second_scales_become_global_scales(imported, architecture, tensors):
    spec = imported(architecture, {0: tensors})
    kernel = kernels_of(spec)["layer"]
    assert kernel["global_scales"] and "expert_scale" not in kernel and "M_global" in comment_of(spec)


@pytest.mark.parametrize("architecture", ["deepseek4", "deepseek41"])
def test_the_bias_of_image_tokens_is_named(imported, architecture):
    first = ["ffn_gate_tid2eid.weight"] if architecture == "deepseek4" else BIAS
    layers = {layer: block(vectors=[*v, "exp_probs_b_vl.bias"]) for layer, v in enumerate([first, BIAS])}
    comment = comment_of(imported(architecture, layers, V41))
    assert (
        "Image tokens select with a bias of their own, exp_probs_b_vl.bias, and by top k even in hash"
        in comment
    )
    assert "hyper-connection" in comment and "adds y" not in comment


@pytest.mark.sanitize
def test_a_key_may_have_65535_bytes(imported):
    key = "general." + "k" * (65535 - len("general."))
    assert imported("llama", {0: block()}, {key: 1}) == imported("llama", {0: block()})


# Tensors that some architecture has, and that qwen3moe's rule does not.
STRANGERS = ["exp_probs_b_vl.bias", "exp_probs_b.weight", "ffn_gate_inp.scale", "ffn_gate_tid2eid.weight"]
STRANGERS += ["ffn_up_chexps.weight", "ffn_router_fc1.weight", "ffn_post_exp_norm.weight", "ffn_up.weight"]


def old_layout():
    matrices = {
        f"ffn_{name}.{e}.weight": ("f16", (32, 32)) for name in ("gate", "up", "down") for e in range(E)
    }
    return {"ffn_gate_inp.weight": ("f32", (E, 32)), **matrices}


def without(name):
    return {other: tensor for other, tensor in block().items() if other != name}


@pytest.mark.sanitize
@pytest.mark.parametrize(
    ("architecture", "tensors", "keys", "words"),
    [
        ("phimoe", block(), {}, ["phimoe", "sparsemixer"]),
        ("grok", block(), {}, ["grok", "unknown"]),
        ("llama", {"ffn_up.weight": ("f16", (8, 8))}, {"expert_count": None}, ["llama", "dense"]),
        ("gemma3", {}, {"expert_count": 0}, ["gemma3", "dense"]),
        ("llama", {}, {}, ["no expert tensors"]),
        ("llama", without("ffn_up_exps.weight"), {}, ["blk.0.ffn_up_exps.weight is missing"]),
        ("llama", without("ffn_gate_inp.weight"), {}, ["ffn_gate_inp.weight is missing"]),
        ("llama", block(), {"expert_used_count": None}, ["llama.expert_used_count is missing"]),
        ("llama", block(), {"expert_used_count": "two"}, ["expert_used_count", "two"]),
        ("llama", block(), {"expert_used_count": 9}, ["k", "9"]),
        ("llama", block(), {"expert_count": 9}, ["{64, 8}", "{64, 9}"]),
        ("llama", block(latent=32), {}, ["ffn_gate_exps.weight is {32, 32, 8}"]),
        ("llama", block(256, 256, "q4_k", "q8_k"), {}, ["ffn_down_exps.weight is q8_k", "--format"]),
        ("llama", old_layout(), {}, ["blk.0.ffn_down.0.weight", "old layout", "Convert the model again"]),
        *[("qwen3moe", block(vectors=[name]), {}, [f"blk.0.{name}"]) for name in STRANGERS],
        ("llama", block(), {"expert_group_scale": 0.05}, ["llama.expert_group_scale"]),
        ("glm-dsa", block(), {"swiglu_clamp_exp": 10.0}, ["glm-dsa.swiglu_clamp_exp"]),
        ("llama", block(vectors=["ffn_up_exps.scale"]), {}, ["ffn_up_exps.scale"]),
        ("llama4", block(vectors=["ffn_down_exps.scale"]), {}, ["ffn_down_exps.scale"]),
        ("gpt-oss", block(vectors=["ffn_down_exps.bias"]), {}, ["ffn_up_exps.bias is missing"]),
        ("deepseek2", block(), {"expert_gating_func": 9}, ["expert_gating_func is 9"]),
        ("deepseek2", block(), {"expert_weights_scale": float("nan")}, ["expert_weights_scale"]),
    ],
    ids=lambda value: "-".join(value) if isinstance(value, list) else "",
)
def test_refusals_name_the_cause(imported, architecture, tensors, keys, words):
    error = imported(architecture, {0: tensors}, keys, status=2)
    assert "a model.gguf: " in error
    assert [word for word in words if word not in error] == [], error
