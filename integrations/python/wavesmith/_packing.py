"""Turns one matrix, as an exporter stores it, into the planes that a kernel reads. No value changes.

A stored matrix is its tensors by the ends of their names: "weight", "weight_scale", "qweight" and so on.
A plane goes by the end of the kernel's name for it: "" (the codes), "_scale", "_zero", "_global" or "_bias".
"""

from collections.abc import Callable

import torch

from wavesmith._native import BadArgument

Planes = dict[str, torch.Tensor]

FLOATS = (torch.float32, torch.float16, torch.bfloat16)
BYTES = (torch.uint8, torch.int8)
FP4_CODES = (*BYTES, torch.float4_e2m1fn_x2)
POWERS_OF_TWO = (torch.uint8, torch.float8_e8m0fnu)
SCALES = ("weight_scale_inv", "weight_scale", "scale", "scales", "scale_inv")
# These describe activations or repeat the shape.
UNUSED = (
    "input_scale",
    "input_global_scale",
    "input_zero_point",
    "activation_scale",
    "output_scale",
    "weight_shape",
)
# Where AWQ puts each of eight neighbouring rows in a word.
AWQ_PLACES = [0, 4, 1, 5, 2, 6, 3, 7]


class Stored:
    def __init__(self, name: str, tensors: Planes, true_zeros: bool) -> None:
        self.name, self.tensors, self.true_zeros = name, tensors, true_zeros

    def take(self, dtypes: tuple[torch.dtype, ...], *ends: str) -> torch.Tensor:
        """Removes the first of them that is there."""
        end = next((end for end in ends if end in self.tensors), None)
        if end is None:
            raise BadArgument(
                f"{self.name} has no {' or '.join(ends)}, but {', '.join(self.tensors) or 'nothing'}"
            )
        tensor = self.tensors.pop(end)
        if tensor.dtype not in dtypes:
            needed = " or ".join(map(str, dtypes))
            raise BadArgument(
                f"{self.name}'s {end} is {tensor.dtype}, and the kernel's format needs {needed}"
            )
        return tensor


def split_words(words: torch.Tensor) -> torch.Tensor:
    """The 4-bit codes of each row, lowest bits first."""
    pairs = words.contiguous().view(torch.uint8)
    return torch.stack([pairs & 15, pairs >> 4], dim=-1).flatten(-2)


def join_pairs(codes: torch.Tensor) -> torch.Tensor:
    return codes[:, 0::2] | codes[:, 1::2] << 4


def plain(stored: Stored) -> Planes:
    """FP8 with powers of two for scales is decoded: no kernel reads small blocks, and bf16 holds it all."""
    if "weight" not in stored.tensors or stored.tensors["weight"].dtype != torch.float8_e4m3fn:
        return {"": stored.take(FLOATS, "weight")}
    codes, scales = fp8(stored).values()
    divides = scales.ndim == 2 and not any(
        length % blocks for length, blocks in zip(codes.shape, scales.shape)
    )
    if not divides or (scales.frexp().mantissa != 0.5).any():
        raise BadArgument(f"{stored.name} is in FP8, which a kernel for unquantised weights would round")
    blocks = codes.float().view(len(scales), -1, scales.shape[1], codes.shape[1] // scales.shape[1])
    return {"": (blocks * scales[:, None, :, None]).view(codes.shape)}


def fp8(stored: Stored) -> Planes:
    codes, scales = (
        stored.take((torch.float8_e4m3fn,), "weight"),
        stored.take(FLOATS + POWERS_OF_TWO, *SCALES),
    )
    if scales.dtype in POWERS_OF_TWO:
        scales = scales.view(torch.float8_e8m0fnu)
    # ModelOpt keeps an axis of length 1 for each side of a block.
    return {"": codes, "_scale": (scales.squeeze((1, 3)) if scales.ndim == 4 else scales).float()}


def fp8_channel(stored: Stored) -> Planes:
    planes = fp8(stored)
    return planes | {"_scale": planes["_scale"].flatten()}


def mxfp4(stored: Stored) -> Planes:
    codes = stored.take(FP4_CODES, "weight_packed", "blocks", "weight")
    scales = stored.take(POWERS_OF_TWO, *SCALES)
    return {"": codes.view(torch.uint8).flatten(1), "_scale": scales.view(torch.uint8)}


def nvfp4(stored: Stored) -> Planes:
    codes = stored.take(FP4_CODES, "weight_packed", "weight")
    scales = stored.take((torch.float8_e4m3fn, torch.uint8), *SCALES)
    # compressed-tensors divides by its global scale, and ModelOpt multiplies by its own.
    divides = "weight_global_scale" in stored.tensors
    factor = stored.take(FLOATS, "weight_global_scale", "weight_scale_2").float().flatten()
    return {
        "": codes.view(torch.uint8),
        "_scale": scales.view(torch.uint8),
        "_global": 1 / factor if divides else factor,
    }


def int4_awq(stored: Stored) -> Planes:
    """Everything is transposed, and words run along the rows."""

    def unpack(end: str) -> torch.Tensor:
        return (
            split_words(stored.take((torch.int32,), end)).unflatten(1, (-1, 8))[..., AWQ_PLACES].flatten(1).T
        )

    planes = {"": join_pairs(unpack("qweight")), "_scale": stored.take(FLOATS, "scales").T}
    return planes | ({"_zero": unpack("qzeros")} if "qzeros" in stored.tensors else {})


def int4_gptq(stored: Stored) -> Planes:
    """Everything is transposed. The codes' words run along the columns, and the zeros' along the rows."""
    codes = stored.take((torch.int32,), "qweight").T.contiguous().view(torch.uint8)
    planes = {"": codes, "_scale": stored.take(FLOATS, "scales").T}
    if "qzeros" in stored.tensors:
        # The first version subtracts one from each zero, in whole words.
        zeros = stored.take((torch.int32,), "qzeros") + (0 if stored.true_zeros else 0x11111111)
        planes["_zero"] = split_words(zeros).T
    return planes


def int4_compressed_tensors(stored: Stored) -> Planes:
    """The codes lie as the kernel reads them. The zeros' words run along the rows."""
    codes = stored.take((torch.int32,), "weight_packed").contiguous().view(torch.uint8)
    planes = {"": codes, "_scale": stored.take(FLOATS, "weight_scale")}
    if "weight_zero_point" in stored.tensors:
        planes["_zero"] = split_words(stored.take((torch.int32,), "weight_zero_point").T).T[: len(codes)]
    return planes


def int4(stored: Stored) -> Planes:
    codes, scales = stored.tensors.get("qweight"), stored.tensors.get("scales")
    if codes is None or scales is None:
        planes = int4_compressed_tensors(stored)
    else:
        planes = int4_gptq(stored) if codes.shape[-1] == scales.shape[-1] else int4_awq(stored)
    columns, groups = 2 * planes[""].shape[1], planes["_scale"].shape[1]
    for end in ("g_idx", "weight_g_idx"):
        order = stored.tensors.pop(end, None)
        if order is not None and not torch.equal(order.long(), torch.arange(columns) * groups // columns):
            raise BadArgument(f"{stored.name}'s {end} reorders its groups (desc_act), which no kernel reads")
    return planes


FORMATS: dict[str, Callable[[Stored], Planes]] = {
    "f32": plain,
    "f16": plain,
    "bf16": plain,
    "fp8_block": fp8,
    "fp8_channel": fp8_channel,
    "mxfp4_planar": mxfp4,
    "nvfp4_planar": nvfp4,
    "int4_packed": int4,
}


def unpack(stored: Stored, format: str) -> Planes:
    if format not in FORMATS:
        raise BadArgument(f"safetensors checkpoints hold no {format}; they hold {', '.join(FORMATS)}")
    planes = FORMATS[format](stored)
    if "bias" in stored.tensors:
        planes["_bias"] = stored.take(FLOATS, "bias")
    if unknown := [end for end in stored.tensors if end not in UNUSED]:
        raise BadArgument(f"{stored.name} has {', '.join(unknown)}, which {format} has no place for")
    return planes
