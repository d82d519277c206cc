"""Small models' configs, each exporter's keys, and safetensors files of a header alone."""

import json
import struct

from spec_reader import kernels_of

H, WIDTH, E, LAYERS = 256, 128, 8, 4
SIZES = {
    "hidden_size": H,
    "moe_intermediate_size": WIDTH,
    "num_experts_per_tok": 2,
    "num_hidden_layers": LAYERS,
}
BF16 = {"torch_dtype": "bfloat16"}

Q = {"model_type": "qwen3_moe", "num_experts": E, **SIZES, **BF16}
W_TEXT = {
    "model_type": "qwen3_5_moe_text",
    "num_experts": E,
    "shared_expert_intermediate_size": WIDTH,
    **SIZES,
}
W = {"model_type": "qwen3_5_moe", "text_config": W_TEXT, **BF16}
V = {"model_type": "deepseek_v4", "n_routed_experts": E, "num_hash_layers": 0, **SIZES, **BF16}
MIXTRAL = {"model_type": "mixtral", "num_local_experts": E, "intermediate_size": WIDTH, **SIZES, **BF16}
GEMMA = Q | {"model_type": "gemma4_text", "enable_moe_block": True}

F8 = {"quant_method": "fp8", "weight_block_size": [128, 128]}
AWQ = {"quant_method": "awq", "bits": 4, "group_size": 64, "zero_point": True, "version": "GEMM"}
GPTQ = {
    "quant_method": "gptq",
    "bits": 4,
    "group_size": 128,
    "sym": True,
    "desc_act": False,
    "damp_percent": 0.1,
}
NVFP4 = {"quant_method": "modelopt", "quant_algo": "NVFP4", "group_size": 16}
INT4_WEIGHTS = {"num_bits": 4, "type": "int", "strategy": "group", "group_size": 128, "symmetric": True}
FP8_WEIGHTS = {"num_bits": 8, "type": "float", "strategy": "channel"}
MX_WEIGHT = {"dtype": "fp4", "qscheme": "per_group", "group_size": 32, "scale_format": "e8m0"}
QUARK = {"quant_method": "quark", "global_quant_config": {"weight": MX_WEIGHT}}


def compressed(layout, weights, group="group_0", **more):
    groups = {group: {"targets": ["Linear"], "weights": weights}}
    return {"quant_method": "compressed-tensors", "format": layout, "config_groups": groups, **more}


INT4 = compressed("pack-quantized", INT4_WEIGHTS)


def quantised(config, scheme, **more):
    return config | {"quantization_config": scheme | more}


def write_model(folder, config, files=()):
    """`files` maps a name to its JSON, or to its bytes."""
    folder.mkdir(exist_ok=True)
    for name, content in {"config.json": config, **dict(files)}.items():
        (folder / name).write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return folder


def safetensors(tensors):
    """`tensors` maps a name to (dtype, shape)."""
    header = {
        name: {"dtype": t, "shape": shape, "data_offsets": [0, 0]} for name, (t, shape) in tensors.items()
    }
    text = json.dumps({"__metadata__": {"format": "pt"}, **header}).encode()
    return struct.pack("<Q", len(text)) + text


def summary(spec):
    """For each layer, the routed format with int4's fields, then "+" and the shared format."""

    def of_mlp(mlp):
        names = [mlp["formats"][matrix] for matrix in ("gate", "up", "down") if matrix in mlp["formats"]]
        return names[0] if len(set(names)) == 1 else "/".join(names)

    layers = {}
    for kernel in kernels_of(spec).values():
        words = [of_mlp(kernel), *([f"{kernel['group']:g}"] if "group" in kernel else [])]
        words += ["zeros"] * ("zeros" in kernel) + [kernel.get("scale_dtype", "")]
        words += ["+", of_mlp(kernel["shared"])] if "shared" in kernel else []
        layers |= dict.fromkeys(kernel["layers"], " ".join(filter(None, words)))
    return [layers[layer] for layer in sorted(layers)]
