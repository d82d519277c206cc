"""Random tensors for a kernel's signature, made on the device."""

import math
import zlib
from typing import Any, NamedTuple

import torch
from binding import INPUT, TOKENS, Signature, TensorInfo

LAYERS = 16
MOST_COPIES = 1024
WEIGHT_BUDGET = 24 << 30
FP8_RMS = 0.62

PLAIN = {
    "f32": torch.float32,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "i32": torch.int32,
    "i64": torch.int64,
}


class Block(NamedTuple):
    size: int
    scale_at: int  # the f16 scale's offset
    rms: float  # of a block of random bits whose scale is 1
    centre: float = 0  # where an f16 minimum follows the scale: the multiple of the scale that gives mean 0


BLOCKS = {
    "q8_0": Block(34, 0, 74),
    "q4_0": Block(18, 0, 4.6),
    "q4_1": Block(20, 0, 4.6, -7.5),
    "q5_0": Block(22, 0, 9.2),
    "q5_1": Block(24, 0, 9.2, -15.5),
    "q2_k": Block(84, 80, 14, 1.5),
    "q3_k": Block(110, 108, 43),
    "q4_k": Block(144, 0, 258, 7.5),
    "q5_k": Block(176, 0, 527, 15.5),
    "q6_k": Block(210, 208, 1370),
    "iq4_nl": Block(18, 0, 68),
    "iq4_xs": Block(136, 0, 1260),
    "iq2_xxs": Block(66, 0, 56),
    "mxfp4": Block(17, 0, 2.9),
}


def _fill_blocks(data: Any, kind: str, rms: float) -> None:
    block = BLOCKS[kind]
    blocks = data.random_(0, 256).view(-1, block.size)
    scales = torch.empty(len(blocks), 1, device=data.device).uniform_(0.5, 1.5).mul_(rms / block.rms)
    if kind == "mxfp4":
        blocks[:, :1] = scales.log2_().round_().add_(127).to(torch.uint8)
        return
    blocks[:, block.scale_at : block.scale_at + 2] = scales.half().view(torch.uint8)
    if block.centre:
        blocks[:, block.scale_at + 2 : block.scale_at + 4] = (scales * block.centre).half().view(torch.uint8)


def fill(data: Any, info: TensorInfo, experts: int) -> None:
    """Fills bytes of shape [..., row_bytes]. Matrices keep a unit input near unit size."""
    columns = info.shape[-1]
    rms = columns**-0.5
    if info.type in BLOCKS:
        _fill_blocks(data, info.type, rms)
    elif info.type.startswith("fp8"):
        # Under 2 in size, and a NaN in neither encoding.
        data.random_(0, 256).bitwise_and_(0xBF).bitwise_or_(1)
    elif info.type == "i8":
        data.random_(0, 256)
    else:
        _fill_plain(data.view(PLAIN[info.type]), info, experts, rms)


def _fill_plain(values: Any, info: TensorInfo, experts: int, rms: float) -> None:
    if info.name == "ids":
        order = torch.rand(*values.shape[:-1], experts, device=values.device).argsort(dim=-1)
        values.copy_(order[..., torch.arange(values.shape[-1], device=values.device) % experts])
    elif info.name == "weights":
        values.uniform_(0.5, 1.5).div_(values.shape[-1])
    elif info.name == "expert_scale":
        values.uniform_(0.5, 1.5)
    elif info.name.endswith("_scale"):
        values.uniform_(0.5, 1.5).mul_(rms / math.sqrt(128) / FP8_RMS)
    elif info.name.endswith("bias"):
        values.normal_(0, 1e-4)  # larger ones would favour some experts
    elif TOKENS in info.shape:
        values.normal_(0, 2 if info.name == "logits" else 1)
    else:
        values.normal_(0, rms)


def copies_beyond(cache_bytes: int, size: int, most: int) -> int:
    return max(1, min(most, math.ceil(2 * cache_bytes / max(size, 1))))


def layer_copies(size: int) -> int:
    return max(1, min(LAYERS, WEIGHT_BUDGET // size))


class Problem:
    """A kernel's tensors, each as bytes of shape [copies, ..., row_bytes]. They are the same on every run."""

    def __init__(self, signature: Signature, device: Any, cache_bytes: int, *, rotate: bool) -> None:
        self.signature, self.device, self.cache_bytes, self.rotate = signature, device, cache_bytes, rotate
        weights = [t for t in signature.tensors if TOKENS not in t.shape]
        size = sum(t.bytes_at(0) for t in weights)
        self.experts = signature.experts
        if any(len(t.shape) == 3 for t in weights):
            copies = layer_copies(size)
        else:
            copies = copies_beyond(cache_bytes, size, MOST_COPIES if signature.matrices else LAYERS)
        self.weights = {t.name: self._make(t, 0, copies) for t in weights}

    def tensors(self, tokens: int) -> dict[str, Any]:
        rows = [t for t in self.signature.tensors if TOKENS in t.shape]
        return self.weights | {t.name: self._make(t, tokens, self._row_copies(t, tokens)) for t in rows}

    def _row_copies(self, info: TensorInfo, tokens: int) -> int:
        """Activations stay in the cache, as in a model. Ids change, and so do a router's logits."""
        if info.role != INPUT:
            return 1
        if info.name == "ids":
            return LAYERS
        return (
            1 if self.signature.matrices else copies_beyond(self.cache_bytes, info.bytes_at(tokens), LAYERS)
        )

    def _make(self, info: TensorInfo, tokens: int, copies: int) -> Any:
        copies = copies if self.rotate else 1
        size = info.bytes_at(tokens)
        pitch = -(-size // 256) * 256  # each copy is aligned like an allocation of its own
        pool = torch.empty(copies, pitch, dtype=torch.uint8, device=self.device)
        pool = pool[:, :size].view(copies, *info.shape_at(tokens)[:-1], info.row_bytes)
        if info.role != INPUT:
            return pool.fill_(0xFF)  # a NaN, so that an element left unwritten shows
        torch.manual_seed(zlib.crc32(info.name.encode()))
        for copy in pool:
            fill(copy, info, self.experts)
        return pool
