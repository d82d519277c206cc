"""`import` of a model's folder, whose safetensors' headers or index say what the tensors are."""

import pytest
from checkpoints import (
    AWQ,
    F8,
    GEMMA,
    GPTQ,
    INT4,
    LAYERS,
    MIXTRAL,
    NVFP4,
    WIDTH,
    E,
    H,
    Q,
    V,
    W,
    quantised,
    safetensors,
    summary,
    write_model,
)
from gguf_models import block, write
from spec_reader import comment_of

# How a matrix of r rows and c columns is stored, as its tensors by suffix.
LAYOUTS = {
    "bf16": lambda r, c: {"weight": ("BF16", [r, c])},
    "f16": lambda r, c: {"weight": ("F16", [r, c])},
    "block": lambda r, c: {"weight": ("F8_E4M3", [r, c]), "weight_scale_inv": ("F32", [r // 128, c // 128])},
    "tensor": lambda r, c: {"weight": ("F8_E4M3", [r, c]), "weight_scale": ("F32", []), "input_scale": ("F32", [])},
    "mxfp4": lambda r, c: {"weight": ("I8", [r, c // 2]), "scale": ("F8_E8M0", [r, c // 32])},
    "nvfp4": lambda r, c: {
        "weight": ("U8", [r, c // 2]), "weight_scale": ("F8_E4M3", [r, c // 16]), "weight_scale_2": ("F32", [])},
    "awq": lambda r, c: {
        "qweight": ("I32", [c, r // 8]), "scales": ("BF16", [c // 64, r]), "qzeros": ("I32", [c // 64, r // 8])},
    "gptq": lambda r, c: {
        "qweight": ("I32", [c // 8, r]), "scales": ("F16", [c // 128, r]), "qzeros": ("I32", [c // 128, r // 8]),
        "g_idx": ("I32", [c])},
    "packed": lambda r, c: {
        "weight_packed": ("I32", [r, c // 8]), "weight_scale": ("F16", [r, c // 128]), "weight_shape": ("I64", [2])},
}  # fmt: skip
PROJECTIONS, NUMBERED = ("gate_proj", "up_proj", "down_proj"), ("w1", "w3", "w2")
INDEX = "model.safetensors.index.json"


def mlp(stem, layout, names=PROJECTIONS):
    shapes = zip(names, [(WIDTH, H), (WIDTH, H), (H, WIDTH)])
    return {
        f"{stem}.{name}.{part}": t for name, shape in shapes for part, t in LAYOUTS[layout](*shape).items()
    }


def model(layout, last=None, block="model.layers.{}.mlp", names=PROJECTIONS, shared=None, more=()):
    """`last` is the last layer's layout, and `shared` the shared expert's name and layout."""
    tensors = {"lm_head.weight": ("BF16", [8, H]), "model.layers.0.self_attn.q_proj.qweight": ("I32", [8, 8])}
    for layer in range(LAYERS):
        stem, own = block.format(layer), last if last and layer == LAYERS - 1 else layout
        tensors |= {f"{stem}.gate.weight": ("BF16", [E, H])} | {
            f"{stem}.{name}": ("F32", [E]) for name in more
        }
        for expert in range(E):
            tensors |= mlp(f"{stem}.experts.{expert}", own, names)
        tensors |= mlp(f"{stem}.{shared[0]}", shared[1], names) if shared else {}
    return tensors


def stacked(block, tensors):
    return {f"{block.format(layer)}.{name}": t for layer in range(LAYERS) for name, t in tensors.items()}


def shards(tensors):
    """Two shards, which part one matrix's tensors, and their index."""
    names = ["model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"]
    files = {name: safetensors(dict(list(tensors.items())[i::2])) for i, name in enumerate(names)}
    return files | {INDEX: {"weight_map": {name: names[i % 2] for i, name in enumerate(tensors)}}}


def extra(name, dtype="F32", shape=(E,)):
    return {f"model.layers.2.mlp.{name}": (dtype, list(shape))}


def all_but_last(others, last):
    return [others] * (LAYERS - 1) + [last]


V_TENSORS = model(
    "mxfp4", None, "layers.{}.ffn", NUMBERED, ("shared_experts", "block"), ["gate.bias", "gate.bias_vl"]
)
W_BLOCK = "model.language_model.layers.{}.mlp"
FUSED = {"experts.gate_up_proj": ("BF16", [E, 2 * WIDTH, H]), "experts.down_proj": ("BF16", [E, H, WIDTH])}
GPT_OSS = {"router.weight": ("BF16", [E, H]), "router.bias": ("BF16", [E])}
for matrix, rows, columns in ("gate_up", 2 * WIDTH, H), ("down", H, WIDTH):
    GPT_OSS[f"experts.{matrix}_proj_blocks"] = ("U8", [E, rows, columns // 32, 16])
    GPT_OSS[f"experts.{matrix}_proj_scales"] = ("U8", [E, rows, columns // 32])
    GPT_OSS[f"experts.{matrix}_proj_bias"] = ("BF16", [E, rows])

# name: config, tensors, and the formats of every layer or of each
READ = {
    "the header's type": (Q, model("f16"), "f16"),
    "a layer that no list names": (quantised(Q, F8), model("block", "bf16"), all_but_last("fp8_block", "bf16")),
    "a list that is wrong": (quantised(Q, F8, ignored_layers=["model.layers.3"]), model("block"), "fp8_block"),
    "a list that is unreadable": (quantised(Q, INT4, ignore=["re:(?!x).*3"]), model("packed", "bf16"), all_but_last("int4_packed 128", "bf16")),
    "dequantised, with the original's keys": (quantised(Q | {"expert_dtype": "fp4"}, F8), model("bf16"), "bf16"),
    "fp8 per tensor": (quantised(MIXTRAL, NVFP4, quant_algo="FP8"), model("tensor", None, "model.layers.{}.block_sparse_moe", NUMBERED), "fp8_channel"),
    "nvfp4": (
        quantised(W, NVFP4), model("nvfp4", None, W_BLOCK, shared=("shared_expert", "bf16"), more=["shared_expert_gate.weight"]),
        "nvfp4_planar + bf16"),
    "awq's scales": (quantised(Q, AWQ), model("awq"), "int4_packed 64 zeros bf16"),
    "gptq": (quantised(Q, GPTQ), model("gptq"), "int4_packed 128"),
    "deepseek v4": (quantised(V | {"expert_dtype": "fp4"}, F8), V_TENSORS, "mxfp4_planar + fp8_block"),
    "gpt-oss": (
        quantised(MIXTRAL | {"model_type": "gpt_oss"}, {"quant_method": "mxfp4"}), stacked("model.layers.{}.mlp", GPT_OSS), "mxfp4_planar"),
    "a dense layer in the experts' block": (
        Q | {"mlp_only_layers": [4], "num_hidden_layers": 5}, model("f16") | mlp("model.layers.4.block_sparse_moe", "f16"), "f16"),
    "gemma": (
        quantised(GEMMA, F8),
        stacked("model.layers.{}", FUSED | {"router.proj.weight": ("BF16", [E, H]), "router.scale": ("BF16", [H])} | mlp("mlp", "block")),
        "bf16"),
}  # fmt: skip

# name: config, tensors, and words of the message
REFUSED = {
    "no scheme": (Q, model("nvfp4"), ["down_proj.weight", "is quantised"]),
    "no scales": (quantised(Q, F8), model("bf16") | {name: t for name, t in model("block").items() if "scale" not in name}, ["lacks the scale"]),
    "another scheme": (quantised(Q, F8), model("nvfp4"), ["weight_scale_2", "fp8_block"]),
    "another type": (quantised(V, F8), V_TENSORS, ["w2.weight", "I8"]),
    "other blocks": (quantised(Q, F8), model("tensor"), ["weight_scale", "has 1 entries"]),
    "another packing": (quantised(Q, INT4), model("gptq"), ["qweight", "weight_packed"]),
    "another group": (quantised(Q, GPTQ, group_size=32), model("gptq"), ["down_proj.scales"]),
    "another width": (Q | {"moe_intermediate_size": 64}, model("bf16"), ["down_proj.weight", "16384"]),
    "more experts": (Q | {"num_experts": 4}, model("bf16"), ["experts.", "4 experts"]),
    "fewer experts": (Q | {"num_experts": 16}, model("bf16"), ["gate.weight", "16 experts"]),
    "one expert": (quantised(Q, F8), {n: t for n, t in model("block").items() if ".5." not in n} | mlp("model.layers.0.mlp.experts.5", "bf16"), ["experts.5.", "one format"]),
    "a smoothing scale": (Q, model("bf16") | extra("experts.3.up_proj.pre_quant_scale"), ["pre_quant_scale"]),
    "a router's tensor": (Q, model("bf16") | extra("gate.temperature"), ["model.layers.2.mlp.gate.temperature"]),
    "a selection bias": (Q, model("bf16") | extra("gate.e_score_correction_bias"), ["e_score_correction_bias", "no place"]),
    "a bias of logits": (Q, model("bf16") | extra("gate.bias"), ["gate.bias"]),
    "an expert's bias": (Q, model("bf16") | extra("experts.0.up_proj.bias"), ["up_proj.bias"]),
    "a shared expert": (Q, model("bf16", shared=("shared_expert", "bf16")), ["shared_expert."]),
    "a dense layer": (Q | {"mlp_only_layers": [1]}, model("bf16"), ["layers.1.", "gives layer 1 none"]),
    "other names": (Q, {"transformer.h.0.moe.experts.w1": ("BF16", [8])}, ["transformer.h.0"]),
}  # fmt: skip


@pytest.mark.sanitize
@pytest.mark.parametrize("name", READ)
def test_the_tensors_settle_the_formats(wavesmith, tmp_path, name):
    config, tensors, expected = READ[name]
    spec = wavesmith("import", write_model(tmp_path / "sharded", config, shards(tensors))).stdout
    assert summary(spec) == ([expected] * LAYERS if isinstance(expected, str) else expected)
    assert "router is quantised" not in spec
    whole = write_model(tmp_path / "whole", config, {"model.safetensors": safetensors(tensors)})
    assert wavesmith("import", "config.json", cwd=whole).stdout == spec


@pytest.mark.sanitize
@pytest.mark.parametrize("name", REFUSED)
def test_a_tensor_that_does_not_fit_is_refused_by_name(wavesmith, tmp_path, name):
    config, tensors, words = REFUSED[name]
    error = wavesmith("import", write_model(tmp_path, config, shards(tensors)), status=2).stderr
    assert error.startswith(f"{tmp_path}/model-0000") and ".safetensors: the tensor " in error
    assert [word for word in words if word not in error] == [], error


@pytest.mark.parametrize(
    "stand_in", [None, b"version https://git-lfs.github.com/spec/v1\n"], ids=["absent", "lfs"]
)
def test_the_index_serves_until_every_shard_is_there(wavesmith, tmp_path, stand_in):
    def run(tensors, status):
        files = shards(tensors) | {"model-00002-of-00002.safetensors": stand_in}
        folder = write_model(tmp_path, quantised(Q, F8), {name: file for name, file in files.items() if file})
        return wavesmith("import", folder, status=status)

    assert summary(run(model("block", "bf16"), 0).stdout) == all_but_last("fp8_block", "bf16")
    assert (
        f'{INDEX}: the tensor "model.layers.2.mlp.gate.bias"'
        in run(model("block") | extra("gate.bias"), 2).stderr
    )


def test_the_spec_names_what_it_leaves_out(wavesmith, tmp_path):
    tensors = V_TENSORS | mlp("mtp.0.ffn.experts.0", "bf16") | {"layers.1.ffn.gate.scale": ("F32", [1])}
    folder = write_model(tmp_path, READ["deepseek v4"][0], shards(tensors))
    comment = comment_of(wavesmith("import", folder).stdout)
    assert (
        "multi-token prediction" in comment and "gate.bias_vl" in comment and "router is quantised" in comment
    )


@pytest.mark.sanitize
@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("model.safetensors", b"", "cut or damaged"),
        ("model.safetensors", b"\xff" * 64, "128 MiB"),
        ("model.safetensors", safetensors(model("bf16"))[:999], "cut or damaged"),
        ("model.safetensors", b"\3" + bytes(7) + b"[1]", "JSON object"),
        ("model.safetensors", safetensors(extra("gate.weight", None)), "no dtype"),
        ("model.safetensors", safetensors(extra("gate.weight", "F32", ["8"])), "list of numbers"),
        (INDEX, b"{}", "weight_map is missing"),
        (INDEX, b'{"weight_map": {"a": 1}}', "weight_map.a is 1"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_file_is_named(wavesmith, tmp_path, name, content, words):
    error = wavesmith("import", write_model(tmp_path, Q, {name: content}), status=2).stderr
    assert error.startswith(f"{tmp_path / name}:") and words in error


def test_an_index_leads_to_no_file_outside_the_folder(wavesmith, tmp_path):
    (tmp_path / "other.safetensors").write_bytes(safetensors(model("f16")))
    index = {"weight_map": dict.fromkeys(model("f16"), "../other.safetensors")}
    folder = write_model(tmp_path / "model", Q, {INDEX: index})
    assert summary(wavesmith("import", folder).stdout) == ["bf16"] * LAYERS


def test_a_folder_of_links_as_a_hub_cache_has_it(wavesmith, tmp_path):
    files = shards(model("nvfp4")) | {"hf_quant_config.json": {"quantization": NVFP4}}
    (tmp_path / "snapshot").mkdir()
    for number, path in enumerate(sorted(write_model(tmp_path / "blobs", Q, files).iterdir())):
        (tmp_path / "snapshot" / path.name).symlink_to(path.rename(path.with_name(str(number))))
    for path in tmp_path / "snapshot", tmp_path / "snapshot" / "config.json":
        assert summary(wavesmith("import", path).stdout) == ["nvfp4_planar"] * LAYERS


def test_a_folder_of_one_gguf_model_gives_that_model(wavesmith, tmp_path):
    write_model(tmp_path, Q, {"mmproj-F16.gguf": b"GGUF"})
    write(tmp_path / "a.gguf", "qwen3moe", {0: block(gate="q8_0")}, split_max_tensors=2)
    assert summary(wavesmith("import", tmp_path).stdout) == ["q8_0"]
    write(tmp_path / "b.gguf", "qwen3moe", {0: block()})
    assert '"b.gguf". Name one' in wavesmith("import", tmp_path, status=2).stderr
