"""PyTorch's way to each operation. A peer gives, for a token count, a call and its number of copies."""

from collections.abc import Callable
from typing import Any

import torch
from graphs import Call
from tensors import LAYERS, MOST_COPIES, PLAIN, copies_beyond, layer_copies

Peer = Callable[[int], tuple[Call, int]]


def _normal(device: Any, dtype: Any, *shape: int, rms: float = 1) -> Any:
    return torch.empty(shape, dtype=dtype, device=device).normal_(0, rms)


def route(logits: Any, k: int) -> tuple[Any, Any]:
    weights, ids = logits.softmax(-1, dtype=torch.float32).topk(k)
    return weights / weights.sum(-1, keepdim=True), ids


def layer(x: Any, router: Any, gate_up: Any, down: Any, k: int) -> Any:
    """Sorts the (token, slot) pairs by expert and runs two grouped products. Nothing returns to the host."""
    weights, ids = route(x @ router.t(), k)
    sorted_ids, order = ids.flatten().sort()
    experts = torch.arange(len(router), device=x.device)
    ends = torch.searchsorted(sorted_ids, experts, right=True, out_int32=True)
    gate, up = torch.nn.functional.grouped_mm(x[order // k], gate_up.mT, offs=ends).chunk(2, -1)
    rows = torch.nn.functional.grouped_mm(torch.nn.functional.silu(gate) * up, down.mT, offs=ends)
    slots = torch.empty_like(rows).index_copy_(0, order, rows).view(len(x), k, -1)
    return torch.bmm(weights.to(x.dtype).unsqueeze(1), slots).squeeze(1)


def router(device: Any, cache_bytes: int, experts: int, k: int) -> Peer:
    def at(tokens: int) -> tuple[Call, int]:
        copies = copies_beyond(cache_bytes, tokens * experts * 4, LAYERS)
        logits = _normal(device, torch.float32, copies, tokens, experts, rms=2)
        return lambda i: route(logits[i % copies], k), copies

    return at


def gemm(device: Any, cache_bytes: int, n: int, k: int, dtype: str) -> Peer:
    copies = copies_beyond(cache_bytes, n * k * 2, MOST_COPIES)
    w = _normal(device, PLAIN[dtype], copies, n, k, rms=k**-0.5)

    def at(tokens: int) -> tuple[Call, int]:
        x = _normal(device, PLAIN[dtype], tokens, k)
        return lambda i: torch.mm(x, w[i % copies].t(), out_dtype=torch.float32), copies

    return at


def moe(device: Any, _cache_bytes: int, hidden: int, intermediate: int, experts: int, k: int) -> Peer:
    """In bf16, since PyTorch has none of the block formats."""
    shapes = [(experts, hidden), (experts, 2 * intermediate, hidden), (experts, hidden, intermediate)]
    copies = layer_copies(experts * 3 * hidden * intermediate * 2)
    layers = [[_normal(device, torch.bfloat16, *s, rms=s[-1] ** -0.5) for s in shapes] for _ in range(copies)]

    def at(tokens: int) -> tuple[Call, int]:
        x = _normal(device, torch.bfloat16, tokens, hidden)

        def call(i: int) -> Any:
            routing, gate_up, down = layers[i % copies]
            return layer(x, routing, gate_up, down, k)

        return call, copies

    return at
