"""Each exporter's config keys, and a function that gives a random matrix as stored, with its values."""

from functools import partial

import torch
from compressed_tensors.compressors import pack_to_int32

E2M1 = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6, -0, -0.5, -1, -1.5, -2, -3, -4, -6])
GROUP = 64


def spread(scales, rows, columns):
    """A scale for each value."""
    scales = scales.float()
    return scales.repeat_interleave(rows // len(scales), 0).repeat_interleave(columns // scales.shape[1], 1)


def sizes(*shape, about):
    return (torch.rand(shape) * 1.5 + 0.25) * about


def words(codes, order=range(8)):
    """A word has eight neighbours of a row. `order` says which goes into each four bits, from the lowest."""
    return sum(codes[:, which::8].long() << 4 * place for place, which in enumerate(order)).int()


def plain(rows, columns):
    weight = (torch.randn(rows, columns) * 0.1).bfloat16()
    return {"weight": weight}, weight


def fp8(rows, columns, end, block, dtype=torch.float32):
    codes = (torch.randn(rows, columns) * 50).to(torch.float8_e4m3fn)
    scales = sizes(rows // (block[0] or rows), columns // (block[1] or columns), about=0.002).to(dtype)
    stored = {
        "weight": codes,
        end: scales if any(block) else scales.squeeze(),
        "input_scale": torch.tensor(3.0),
    }
    return stored, codes.float() * spread(scales, rows, columns)


def fp4(rows, columns):
    codes = torch.randint(16, (rows, columns))
    return (codes[:, 0::2] + 16 * codes[:, 1::2]).to(torch.uint8), E2M1[codes]


def mxfp4(rows, columns, ends, dtypes=(torch.uint8, torch.uint8)):
    (codes, values), powers = (
        fp4(rows, columns),
        torch.randint(121, 125, (rows, columns // 32), dtype=torch.uint8),
    )
    stored = {ends[0]: codes.view(dtypes[0]), ends[1]: powers.view(dtypes[1])}
    return stored, values * spread(2.0 ** (powers.float() - 127), rows, columns)


def nvfp4(rows, columns, modelopt):
    (codes, values), factor = fp4(rows, columns), sizes(1, about=1e-3)
    scales = sizes(rows, columns // 16, about=40).to(torch.float8_e4m3fn)
    stored = {"weight": codes, "weight_scale_2": factor[0]}
    stored = stored if modelopt else {"weight_packed": codes, "weight_global_scale": 1 / factor}
    return stored | {"weight_scale": scales}, values * spread(scales, rows, columns) * factor


def int4(rows, columns, store, symmetric=False, dtype=torch.float16):
    codes, scales = torch.randint(16, (rows, columns)), sizes(rows, columns // GROUP, about=0.02).to(dtype)
    zeros = torch.full(scales.shape, 8) if symmetric else torch.randint(16, scales.shape)
    return store(codes, scales, zeros), (codes - spread(zeros, rows, columns)) * spread(scales, rows, columns)


def awq(codes, scales, zeros):
    order = [0, 2, 4, 6, 1, 3, 5, 7]
    return {"qweight": words(codes.T, order), "qzeros": words(zeros.T, order), "scales": scales.T}


def gptq(codes, scales, zeros, less=0x11111111):
    order = torch.arange(codes.shape[1], dtype=torch.int32) // GROUP
    return {"qweight": words(codes).T, "qzeros": words(zeros.T) - less, "scales": scales.T, "g_idx": order}


def pack_quantized(codes, scales, zeros):
    stored = {"weight_packed": pack_to_int32((codes - 8).to(torch.int8), 4), "weight_scale": scales}
    if (zeros != 8).any():
        stored["weight_zero_point"] = pack_to_int32((zeros - 8).to(torch.int8), 4, packed_dim=0)
    return stored | {"weight_shape": torch.tensor(codes.shape)}


def method(name, **keys):
    return {"quantization_config": {"quant_method": name, **keys}}


def compressed(format, **weights):
    group = {"targets": ["Linear"], "weights": {"symmetric": True, **weights}}
    keys = {"format": format, "config_groups": {"group_0": group}, "ignore": ["lm_head", "re:.*mlp.gate$"]}
    return method("compressed-tensors", quantization_status="compressed", **keys)


FP8_BLOCKS = method("fp8", weight_block_size=[128, 128])
INT4 = {"bits": 4, "group_size": GROUP}
INT4_GROUPS = {"num_bits": 4, "type": "int", "strategy": "group", "group_size": GROUP}
FLOAT8, FLOAT4 = {"num_bits": 8, "type": "float"}, {"num_bits": 4, "type": "float"}
QUARK_MXFP4 = {"dtype": "fp4", "qscheme": "per_group", "group_size": 32, "scale_format": "e8m0"}

EXPORTERS = {
    "bf16": ({}, plain),
    "fp8 in blocks": (FP8_BLOCKS, partial(fp8, end="weight_scale_inv", block=(128, 128))),
    "fp8 with powers of two": (
        method("fp8", weight_block_size=[128, 128], scale_fmt="ue8m0"),
        partial(fp8, end="scale", block=(128, 128), dtype=torch.float8_e8m0fnu),
    ),
    "fp8 by row": (
        compressed("float-quantized", **FLOAT8, strategy="channel"),
        partial(fp8, end="weight_scale", block=(1, None), dtype=torch.bfloat16),
    ),
    "fp8 by matrix": (
        compressed("float-quantized", **FLOAT8, strategy="tensor"),
        partial(fp8, end="weight_scale", block=(None, None)),
    ),
    "mxfp4 of Quark": (
        method("quark", global_quant_config={"weight": QUARK_MXFP4}, exclude=["lm_head", "*mlp.gate"]),
        partial(mxfp4, ends=("weight", "weight_scale")),
    ),
    "mxfp4 of DeepSeek": (
        FP8_BLOCKS | {"expert_dtype": "fp4"},
        partial(mxfp4, ends=("weight", "scale"), dtypes=(torch.int8, torch.float8_e8m0fnu)),
    ),
    "mxfp4 of compressed-tensors": (
        compressed("mxfp4-pack-quantized", **FLOAT4, strategy="group", group_size=32),
        partial(mxfp4, ends=("weight_packed", "weight_scale")),
    ),
    "nvfp4 of ModelOpt": (
        method("modelopt", quant_algo="NVFP4", ignore=["lm_head", "*mlp.gate"]),
        partial(nvfp4, modelopt=True),
    ),
    "nvfp4 of compressed-tensors": (
        compressed("nvfp4-pack-quantized", **FLOAT4, strategy="tensor_group", group_size=16),
        partial(nvfp4, modelopt=False),
    ),
    "int4 of compressed-tensors": (
        compressed("pack-quantized", **INT4_GROUPS),
        partial(int4, store=pack_quantized, symmetric=True, dtype=torch.bfloat16),
    ),
    "int4 of compressed-tensors with zeros": (
        compressed("pack-quantized", **INT4_GROUPS, symmetric=False),
        partial(int4, store=pack_quantized, dtype=torch.bfloat16),
    ),
    "awq": (method("awq", **INT4, zero_point=True, version="gemm"), partial(int4, store=awq)),
    "gptq": (method("gptq", **INT4, sym=False, desc_act=False), partial(int4, store=gptq)),
    "gptq symmetric": (
        method("gptq", **INT4, sym=True, desc_act=False),
        partial(int4, store=gptq, symmetric=True),
    ),
    "gptq_v2": (
        method("gptq", **INT4, sym=False, desc_act=False, checkpoint_format="gptq_v2"),
        partial(int4, store=partial(gptq, less=0)),
    ),
    "auto-round as gptq": (
        method("auto-round", **INT4, sym=True, packing_format="auto_round:auto_gptq"),
        partial(int4, store=gptq, symmetric=True),
    ),
    "auto-round": (
        method("auto-round", **INT4, sym=False, packing_format="auto_round"),
        partial(int4, store=partial(gptq, less=0)),
    ),
    "auto-round as awq": (
        method("auto-round", **INT4, sym=False, packing_format="auto_round:auto_awq"),
        partial(int4, store=awq),
    ),
}
