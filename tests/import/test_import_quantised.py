"""What a checkpoint's keys, and the files beside its config, say of its quantisation is applied or refused."""

import pytest
from checkpoints import (
    AWQ,
    F8,
    FP8_WEIGHTS,
    GEMMA,
    GPTQ,
    INT4,
    INT4_WEIGHTS,
    LAYERS,
    MIXTRAL,
    MX_WEIGHT,
    NVFP4,
    QUARK,
    W_TEXT,
    E,
    Q,
    V,
    W,
    compressed,
    quantised,
    summary,
    write_model,
)
from spec_reader import comment_of

FP4 = V | {"expert_dtype": "fp4"}
FP8_DYNAMIC = compressed("float-quantized", FP8_WEIGHTS, "FP8_DYNAMIC")
FLOAT4 = {"num_bits": 4, "type": "float"}
QUARK_FP8 = {"weight": {"dtype": "fp8_e4m3", "qscheme": "per_tensor"}}
ROUND = {"quant_method": "auto-round", "bits": 4, "group_size": 32, "packing_format": "auto_round:auto_gptq"}
MIXED = {"quant_method": "modelopt", "quant_algo": "MIXED_PRECISION"}
BLOCK, NV, PACKED = "fp8_block", "nvfp4_planar", "int4_packed 128"


def side_file(**keys):
    return {"hf_quant_config.json": {"producer": {"name": "modelopt"}, "quantization": keys}}


NV_FILE = side_file(quant_algo="NVFP4", group_size=16, exclude_modules=["lm_head"])


def last_plain(others, last="bf16"):
    return [others] * (LAYERS - 1) + [last]


def each_expert(layer, experts=range(E)):
    return [f"model.layers.{layer}.mlp.experts.{e}.{m}_proj" for e in experts for m in ("gate", "up", "down")]


def per_layer(pattern, value):
    return {pattern.format(layer): value for layer in range(LAYERS)}


# name: config, the formats of every layer or of each, and perhaps the files beside it
READ = {
    "float16": (Q | {"torch_dtype": "float16"}, "f16"),
    "dtype first": (Q | {"dtype": "float32"}, "f32"),
    "inner level": (W | {"text_config": quantised(W_TEXT, F8)}, "fp8_block + fp8_block"),
    "fmt spelling": (quantised(Q, F8, fmt="float8_e4m3fn"), BLOCK),
    "fp8 per tensor": (quantised(Q, {"quant_method": "fp8", "activation_scheme": "static"}), "fp8_channel"),
    "fbgemm": (quantised(Q, {"quant_method": "fbgemm_fp8", "activation_scale_ub": 1200.0}), "fp8_channel"),
    "mxfp4": (quantised(Q, {"quant_method": "mxfp4"}, modules_to_not_convert=["model.layers.*.mlp.router"]), "mxfp4_planar"),
    "expert_dtype": (quantised(FP4, F8), "mxfp4_planar + fp8_block"),
    "expert_dtype inside": (quantised(V, F8, expert_dtype="fp4"), "mxfp4_planar + fp8_block"),
    "expert_dtype nvfp4": (quantised(V | {"expert_dtype": "nvfp4"}, F8), "nvfp4_planar + fp8_block"),
    "expert_dtype fp8": (quantised(V | {"expert_dtype": "fp8"}, F8), "fp8_block + fp8_block"),
    "small shared blocks": (quantised(FP4, F8, weight_block_size=[32, 32], scale_fmt="ue8m0"), "mxfp4_planar + bf16"),
    "requantised": (
        quantised(FP4, F8, quant_algo="MIXED_PRECISION", moe_quant_algo="NVFP4", group_size=16), "nvfp4_planar + fp8_block"),
    "requantised beside": (
        quantised(FP4, F8), "nvfp4_planar + fp8_block",
        side_file(quant_algo="MIXED_PRECISION", quantized_layers=per_layer("layers.{}.ffn.experts", {"quant_algo": "NVFP4"}),
                  exclude_modules=["*.ffn.shared_experts.*", "mtp.*"])),
    "requantised by another": (quantised(FP4, QUARK), "mxfp4_planar + mxfp4_planar"),
    "modelopt beside": (Q, NV, NV_FILE),
    "modelopt fp8 beside": (Q, "fp8_channel", side_file(quant_algo="FP8", kv_cache_quant_algo="FP8")),
    "modelopt cache alone": (Q, "bf16", side_file(quant_algo=None, kv_cache_quant_algo="FP8")),
    "modelopt twice": (quantised(Q, NVFP4), last_plain(NV), side_file(quant_algo="NVFP4", exclude_modules=["model.layers.3*"])),
    "modelopt shared": (
        quantised(W, NVFP4, ignore=["model.language_model.layers.3.mlp.shared_expert*", "mtp.layers.0.mlp.experts*"]),
        last_plain(f"{NV} + {NV}", f"{NV} + bf16")),
    "modelopt per matrix": (
        quantised(Q, MIXED, quantized_layers={name: {"quant_algo": "FP8"} for name in each_expert(3) if "down" in name}
                  | {"model.layers.0.self_attn.q_proj": {"quant_algo": "W4A8_AWQ"}}),
        last_plain("bf16", "bf16/bf16/fp8_channel")),
    "the dense MLP beside": (quantised(GEMMA, NVFP4, ignore=["model.layers.3.mlp*", "model.layers.3.router*"]), NV),
    "layer and dot": (quantised(Q, F8, modules_to_not_convert=["lm_head", "model.layers.3."]), last_plain(BLOCK)),
    "block": (quantised(Q, F8, ignored_layers=["model.layers.3.mlp"]), last_plain(BLOCK)),
    "end of a name": (quantised(Q, F8, ignored_layers=["3.mlp.experts"]), last_plain(BLOCK)),
    "every expert": (quantised(Q, F8, ignored_layers=each_expert(3)), last_plain(BLOCK)),
    "fused names": (
        quantised(Q, F8, ignored_layers=["model.layers.3.mlp.experts.gate_up_proj"]), last_plain(BLOCK, "bf16/bf16/fp8_block")),
    "routers": (quantised(Q, F8, modules_to_not_convert=["gate", "model.layers.3.mlp.gate", "model.layers.4.mlp.experts"]), BLOCK),
    "1 is not 10": (
        quantised(Q | {"num_hidden_layers": 12}, F8, ignored_layers=["model.layers.1"]), [BLOCK, "bf16"] + [BLOCK] * 10),
    "mixtral's block": (quantised(MIXTRAL, F8, ignored_layers=["model.layers.3.block_sparse_moe"]), last_plain(BLOCK)),
    "awq": (
        quantised(W, AWQ, modules_to_not_convert=["model.layers.0.", "shared_expert"]),
        ["bf16 + bf16"] + ["int4_packed 64 zeros + bf16"] * 3),
    "awq mixtral": (quantised(MIXTRAL, AWQ, modules_to_not_convert=["gate"]), "int4_packed 64 zeros"),
    "awq beside": (
        Q, "int4_packed 32 zeros", {"quant_config.json": {"w_bit": 4, "q_group_size": 32, "zero_point": True, "version": "GEMM"}}),
    "gptq": (quantised(Q, GPTQ), PACKED),
    "gptq beside": (Q, f"{PACKED} zeros", {"quantize_config.json": GPTQ | {"sym": False, "quant_method": None}}),
    "gptq dynamic": (
        quantised(Q, GPTQ, dynamic={r"-:.*layers\.3\..*": {}, r"+:.*layers\.[01]\.": {"group_size": 32}, "+:.*attn": {"bits": 8}}),
        ["int4_packed 32"] * 2 + [PACKED, "bf16"]),
    "gptq of some modules": (
        quantised(MIXTRAL, GPTQ, modules_in_block_to_quantize=[[f"block_sparse_moe.experts.{e}.w2" for e in range(E)]]),
        "bf16/bf16/int4_packed 128"),
    "auto-round": (quantised(Q, ROUND, extra_config={name: {"bits": 16} for name in each_expert(3)}), last_plain("int4_packed 32")),
    "older key": (Q | {"compression_config": INT4}, f"{PACKED} bf16"),
    "asymmetric": (
        quantised(Q | {"torch_dtype": "float16"}, compressed("pack-quantized", INT4_WEIGHTS | {"symmetric": False})), f"{PACKED} zeros"),
    "named group": (quantised(Q, FP8_DYNAMIC, ignore=["lm_head", "re:.*mlp.gate$"]), "fp8_channel"),
    "compressed blocks": (
        quantised(Q, compressed("float-quantized", FP8_WEIGHTS | {"strategy": "block", "block_structure": [128, 128]})), BLOCK),
    "compressed nvfp4": (quantised(Q, compressed("nvfp4-pack-quantized", FLOAT4 | {"group_size": 16})), NV),
    "compressed mxfp4": (quantised(Q, compressed("mxfp4-pack-quantized", FLOAT4 | {"group_size": 32})), "mxfp4_planar"),
    "regular expressions": (
        quantised(W, FP8_DYNAMIC, ignore=[r"re:.*shared_expert\..*", r"re:model\.layers\.(?:3|\d{2})\.", r"re:.*mlp\.(gate|up|down)_proj"]),
        last_plain("fp8_channel + bf16", "bf16 + bf16")),
    "two groups": (
        quantised(W, INT4, format="mixed-precision", config_groups={
            "a": {"targets": ["Linear"], "weights": FP8_WEIGHTS, "format": "float-quantized"},
            "b": {"targets": [r"re:.*\.experts\..*"], "weights": INT4_WEIGHTS, "format": "pack-quantized"}}),
        f"{PACKED} bf16 + fp8_channel"),
    "quark": (quantised(W, QUARK, exclude=["*shared_expert.*"]), "mxfp4_planar + bf16"),
    "quark per layer": (
        quantised(Q, QUARK, layer_quant_config={"*layers.3.mlp.experts*": QUARK_FP8, "*self_attn*": {"weight": {"dtype": "int8"}}}),
        last_plain("mxfp4_planar", "fp8_channel")),
    "quark per type": (quantised(Q, QUARK, layer_type_quant_config={"Linear": QUARK_FP8}), "fp8_channel"),
}  # fmt: skip

MLX = {"bits": 6, "group_size": 64}

# name: config, words of the message, and perhaps the files beside it
REFUSED = {
    "mlx": (Q | {"quantization": MLX, "quantization_config": MLX}, ["quantization.bits is 6", "group_size is 64"]),
    "mlx alone": (Q | {"quantization": MLX | {"bits": 4}}, ["quantization.bits is 4", "MLX"]),
    "method": (quantised(Q, {"quant_method": "bitsandbytes"}), ['quant_method is "bitsandbytes"', "--format"]),
    "not an object": (Q | {"quantization": "fp8"}, ['quantization is "fp8"']),
    "key in a scheme": (quantised(Q, F8, store_dtype="mxfp4"), ["quantization_config.store_dtype"]),
    "key at the top": (Q | {"quantization_bit": 4}, ["quantization_bit"]),
    "file beside": (Q, ["quant_model_description.json"], {"quant_model_description.json": {"a": "W8A8"}}),
    "damaged file beside": (Q, ["hf_quant_config.json:1:"], {"hf_quant_config.json": b'{"quantization": '}),
    "pointer beside": (Q, ["hf_quant_config.json"], {"hf_quant_config.json": b"version https://git-lfs.github.com"}),
    "algorithm": (Q, ["hf_quant_config.json: quantization.quant_algo", "W4A8_AWQ"], side_file(quant_algo="W4A8_AWQ")),
    "nvfp4's group": (quantised(Q, NVFP4, group_size=32), ["group_size is 32"]),
    "mixed, but how": (quantised(Q, MIXED), ["quantized_layers is missing"]),
    "routed mxfp8": (quantised(Q, NVFP4, quant_algo="MXFP8"), ['quant_algo is "MXFP8"']),
    "two records": (quantised(Q, AWQ), ["hf_quant_config.json gives experts nvfp4_planar", "int4_packed"], NV_FILE),
    "original or plain": (
        quantised(Q, F8), ["hf_quant_config.json", "still fp8_block"], side_file(quant_algo="NVFP4", exclude_modules=["model.layers.3*"])),
    "fp4 alone": (FP4, ["expert_dtype alone"]),
    "expert_dtype": (quantised(V | {"expert_dtype": "int4"}, F8), ['expert_dtype is "int4"']),
    "small routed blocks": (quantised(Q, F8, weight_block_size=[32, 32], scale_fmt="ue8m0"), ["weight_block_size"]),
    "e5m2": (quantised(Q, F8, fmt="e5m2"), ['fmt is "e5m2"']),
    "fnuz": (quantised(Q, F8, fmt="float8_e4m3fnuz"), ["fnuz"]),
    "one expert": (quantised(Q, F8, ignored_layers=each_expert(2, [5])), ["ignored_layers", "layer 2", "expert 5"]),
    "some experts": (quantised(Q, INT4, ignore=[r"re:.*experts\.[4-7]\."]), ["ignore", "expert 4"]),
    "other names": (quantised(Q, F8, ignored_layers=["model.layers.3.moe.expert_bank"]), ["ignored_layers", "expert_bank"]),
    "other root": (quantised(Q, F8, modules_to_not_convert=["decoder.layers.3."]), ["modules_to_not_convert", "decoder"]),
    "a class": (quantised(Q, INT4, ignore=["Qwen3MoeMLP"]), ["ignore", "Qwen3MoeMLP"]),
    "dense or all": (quantised(MIXTRAL, INT4, ignore=["re:.*mlp.*"]), ["ignore", "may or may not"]),
    "look-ahead": (quantised(Q, INT4, ignore=["re:(?!.*attn).*"]), ["ignore", "cannot read"]),
    "nested counts": (quantised(Q, INT4, ignore=["re:((a{99}){99}){99}"]), ["ignore", "cannot read"]),
    "not a list": (quantised(Q, F8, ignored_layers="model.layers.3"), ["ignored_layers", "a list"]),
    "awq's 1 and 10": (
        quantised(Q | {"num_hidden_layers": 12}, AWQ, modules_to_not_convert=["model.layers.1"]), ["modules_to_not_convert", "layers.10"]),
    "awq gemv": (quantised(Q, AWQ, version="gemv"), ['version is "gemv"']),
    "desc_act": (quantised(Q, GPTQ, desc_act=True), ["desc_act"]),
    "gptq bits": (quantised(Q, GPTQ, bits=8), ["bits is 8"]),
    "gptq group": (quantised(Q, GPTQ, group_size=-1), ["group_size is -1"]),
    "some blocks": (quantised(Q, ROUND, block_name_to_quantize="model.layers.0,model.layers.1"), ["block_name_to_quantize"]),
    "marlin": (quantised(Q, GPTQ, checkpoint_format="marlin"), ["checkpoint_format"]),
    "two groups in a layer": (quantised(W, GPTQ, dynamic={"+:.*shared_expert": {"group_size": 32}}), ["layer 0", "`group`"]),
    "actorder": (quantised(Q, compressed("pack-quantized", INT4_WEIGHTS | {"actorder": "group"})), ["group_0.weights.actorder"]),
    "int8": (quantised(Q, compressed("int-quantized", {"num_bits": 8, "type": "int"})), ["num_bits is 8"]),
    "unpacked": (quantised(Q, INT4, format="dense"), ['format is "dense"']),
    "sparse": (quantised(Q, INT4, sparsity_config={"format": "sparse-24-bitmask"}), ["sparsity_config.format"]),
    "transforms": (quantised(Q, INT4, transform_config={"config_groups": {"u": 1}}), ["transform_config"]),
    "quark's experts": (
        quantised(Q, QUARK, layer_quant_config={"*experts*": {"weight": MX_WEIGHT | {"dtype": "fp6_e2m3"}}}), ["layer_quant_config", "fp6"]),
    "quark's overlap": (
        quantised(Q, QUARK, layer_quant_config={"*experts*": QUARK_FP8, "*mlp*": {"weight": MX_WEIGHT}}), ["layer_quant_config", "another"]),
    "quark's rotation": (quantised(Q, QUARK, algo_config=[{"name": "rotation"}]), ['algo_config is "rotation"']),
}  # fmt: skip


@pytest.mark.parametrize("name", READ)
def test_the_scheme_is_applied(wavesmith, tmp_path, name):
    config, expected, *files = READ[name]
    spec = wavesmith("import", write_model(tmp_path, config, *files) / "config.json").stdout
    assert summary(spec) == ([expected] * LAYERS if isinstance(expected, str) else expected)


@pytest.mark.sanitize
@pytest.mark.parametrize("name", REFUSED)
def test_the_scheme_is_refused_by_name(wavesmith, tmp_path, name):
    config, words, *files = REFUSED[name]
    error = wavesmith("import", write_model(tmp_path, config, *files) / "config.json", status=2).stderr
    assert error.startswith(f"{tmp_path}/") and "nil" not in error
    assert [word for word in words if word not in error] == [], error


@pytest.mark.parametrize(
    ("config", "words"),
    [
        (quantised(Q, AWQ), ["AWQ", "Reorder them when loading"]),
        (quantised(Q, GPTQ, sym=False), ["GPTQ", "Reorder them when loading", "each less one"]),
        (quantised(Q, NVFP4), ["weight_scale_2", "1 / weight_global_scale"]),
        (READ["small shared blocks"][0], ["Decode it to bf16"]),
    ],
)
def test_the_spec_says_how_to_load(wavesmith, tmp_path, config, words):
    comment = comment_of(wavesmith("import", write_model(tmp_path, config)).stdout)
    assert [word for word in words if word not in comment] == []


def test_the_option_replaces_any_scheme(wavesmith, tmp_path):
    folder = write_model(tmp_path, quantised(W, {"quant_method": "bitsandbytes"}), NV_FILE)
    assert summary(wavesmith("import", folder, "--format", "Q8_0").stdout) == ["q8_0 + q8_0"] * LAYERS
    assert "ggml's layout" in comment_of(wavesmith("import", folder, "--format", "mxfp4").stdout)


def test_a_renamed_config_keeps_the_file_beside_it(wavesmith, tmp_path):
    write_model(
        tmp_path,
        {},
        {"a_config.json": Q, "b_config.json": Q, "a_hf_quant_config.json": NV_FILE["hf_quant_config.json"]},
    )
    assert [summary(wavesmith("import", tmp_path / f"{name}_config.json").stdout)[0] for name in "ab"] == [
        NV,
        "bf16",
    ]
