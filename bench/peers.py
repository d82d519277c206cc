"""Times PyTorch's way to each operation, in bf16 and for a router in f32. It is a child of worker.py."""

import functools
import json
import math
import sys
from collections.abc import Callable
from typing import Any

import torch
from graphs import Call, time_us

# A peer gives, for a token count, a call and its number of copies.
Peer = Callable[[int], tuple[Call, int]]

LAYERS, MOST_COPIES, WEIGHT_BUDGET = 16, 1024, 8 << 30
# The side of the product and the bytes of the copy that measure the card's ceilings.
CEILING_SIDE, CEILING_BYTES = 4096, 256 << 20


def copies_beyond(cache_bytes: int, size: int, most: int) -> int:
    return max(1, min(most, math.ceil(2 * cache_bytes / size)))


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


def gemm(device: Any, cache_bytes: int, n: int, k: int) -> Peer:
    copies = copies_beyond(cache_bytes, n * k * 2, MOST_COPIES)
    w = _normal(device, torch.bfloat16, copies, n, k, rms=k**-0.5)

    def at(tokens: int) -> tuple[Call, int]:
        x = _normal(device, torch.bfloat16, tokens, k)
        return lambda i: torch.mm(x, w[i % copies].t(), out_dtype=torch.float32), copies

    return at


def moe(device: Any, _cache_bytes: int, hidden: int, intermediate: int, experts: int, k: int) -> Peer:
    shapes = [(experts, hidden), (experts, 2 * intermediate, hidden), (experts, hidden, intermediate)]
    copies = max(1, min(LAYERS, WEIGHT_BUDGET // (experts * 3 * hidden * intermediate * 2)))
    layers = [[_normal(device, torch.bfloat16, *s, rms=s[-1] ** -0.5) for s in shapes] for _ in range(copies)]

    def at(tokens: int) -> tuple[Call, int]:
        x = _normal(device, torch.bfloat16, tokens, hidden)

        def call(i: int) -> Any:
            routing, gate_up, down = layers[i % copies]
            return layer(x, routing, gate_up, down, k)

        return call, copies

    return at


def ceilings(device: Any) -> dict[str, float]:
    a, b, product = torch.randn(3, CEILING_SIDE, CEILING_SIDE, device=device).bfloat16()
    source, copy = torch.randn(2, CEILING_BYTES // 4, device=device)
    one = source[:1].clone()
    return {
        # An elementwise kernel, since a graph would hand copy_ to the copy engine.
        "bytes_per_us": 2 * CEILING_BYTES / time_us(lambda _: torch.neg(source, out=copy), 1),
        "launch_us": time_us(lambda _: one.neg_(), 1),
        "operations_per_us": 2 * CEILING_SIDE**3 / time_us(lambda _: torch.mm(a, b.t(), out=product), 1),
    }


def serve(device: str) -> None:
    torch.cuda.set_device(device)
    torch.cuda.set_stream(torch.cuda.Stream())  # the default stream cannot be captured
    cache_bytes = torch.cuda.get_device_properties(torch.cuda.current_device()).L2_cache_size
    makers: dict[str, Callable[..., Peer]] = {"router": router, "gemm": gemm, "layer": moe}
    peer = functools.lru_cache(1)(lambda kind, *shape: makers[kind](device, cache_bytes, *shape))
    print(json.dumps(ceilings(device)), flush=True)
    for request in map(json.loads, sys.stdin):
        us = time_us(*peer(request["kind"], *request["shape"])(request["tokens"]))
        torch.cuda.empty_cache()
        print(json.dumps({"us": us}), flush=True)


if __name__ == "__main__":
    serve(sys.argv[1].replace("hip", "cuda"))  # PyTorch's name for a hip device too
