"""Times Humming's two expert products beside Wavesmith's `experts`, on the same routing, in bf16.

It needs an NVIDIA card, `pip install humming-kernels` and the `wavesmith` package. Humming's time is for gate
and up, then down, and leaves out the sorting, the activation and the weighted sum, which Wavesmith's includes.
"""

import argparse
import copy
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch
import wavesmith
from cases import MODELS, Case
from graphs import time_us
from humming.config import GemmType
from humming.kernel.humming import HummingKernel
from humming.layer import HummingLayer
from humming.testing.data import generate_moe_tensors
from humming.tune import Sm80Heuristics, get_heuristics_config

# Each model's format, as Wavesmith and as Humming name it.
FORMATS: dict[str, tuple[str, dict[str, Any]]] = {
    "qwen3-30b": ("int4_packed", {"dtype": "uint4", "group_size": 128, "scale_dtype": "bfloat16"}),
    "v4-flash": ("mxfp4_planar", {"dtype": "float4e2m1", "group_size": 32, "scale_dtype": "float8e8m0"}),
}
# Humming's own choice for the card, and its choice for Ampere, which has only the instructions that we use.
TUNINGS = ("default", "mma")
INDEXED = json.dumps({"gemm_type": "indexed"})
# A call takes the next routing, and the next copy of the weights. Together they pass the L2 cache's size.
ROUTINGS, COPIES = 16, 4
MOST_DIFFERENCE = 0.02
GPU = torch.device("cuda", 0)


def fill(name: str, tensor: Any) -> Any:
    """Random codes, under scales near 2^-7."""
    if not name.endswith("scale"):
        tensor.view(torch.uint8).random_(256)
    elif tensor.element_size() == 1:
        tensor.view(torch.uint8).random_(119, 122)
    else:
        tensor.uniform_(2**-8, 2**-6)
    return tensor


class Product:
    """One of Humming's layers. An input row serves `k` slots in the first, and one in the second."""

    def __init__(self, model: str, rows: int, columns: int, slots_per_input: int) -> None:
        self.experts, self.k = MODELS[model][2:]
        self.rows, self.columns, self.slots_per_input = rows, columns, slots_per_input
        with GPU:
            layer = HummingLayer(
                rows, columns, dict(FORMATS[model][1]), num_experts=self.experts, torch_dtype=torch.bfloat16
            )
        for name, tensor in layer.named_parameters():
            fill(name, tensor.data)
        layer.transform()
        self.layers = [layer, *(copy.deepcopy(layer) for _ in range(COPIES - 1))]

    def tune(self, tuning: str, tokens: int) -> dict[str, Any]:
        layer, slots = self.layers[0].humming_config, tokens * self.k
        if tuning == "default":
            return dict(get_heuristics_config(layer, slots, gemm_type="indexed"))
        return {**Sm80Heuristics.get_config(layer, slots, gemm_type=GemmType.INDEXED), "mma_type": "mma"}

    def compile(self, tuning: str, tokens: int) -> None:
        layer = self.layers[0].humming_config.to_str()
        HummingKernel.prepare_kernels(layer, INDEXED, json.dumps(self.tune(tuning, tokens)), GPU)

    def time(self, tuning: str, ids: Any) -> tuple[float, Any]:
        """With the output for the first routing."""
        config, slots = self.tune(tuning, ids.shape[1]), ids[0].numel()
        sorts = [generate_moe_tensors(one, self.experts, "indexed", config["block_shape"][0]) for one in ids]
        torch.manual_seed(0)
        x = torch.randn(slots // self.slots_per_input, self.columns, dtype=torch.bfloat16, device=GPU)
        y = x.new_full((slots, self.rows), torch.nan)
        fixed = {
            "top_k": self.slots_per_input,
            "compute_config": INDEXED,
            "tuning_config": json.dumps(config),
        }

        def call(i: int) -> None:
            *_, order, owners, padded = sorts[i % ROUTINGS]
            self.layers[i % COPIES](
                x, y, sorted_ids=order, expert_ids=owners, num_tokens_padded=padded, **fixed
            )

        call(0)
        first = y.float()
        return time_us(call, ROUTINGS), first


def time_humming(product: Product, ids: Any) -> list[float]:
    """For each tuning. They must agree, which they cannot if either leaves a row unwritten."""
    (default_us, expected), (mma_us, y) = (product.time(tuning, ids) for tuning in TUNINGS)
    difference = float((y - expected).norm() / expected.norm())
    if not difference < MOST_DIFFERENCE:
        raise RuntimeError(f"Humming's tunings differ by {difference} at {ids.shape[1]} tokens")
    return [default_us, mma_us]


def load_ours(model: str) -> Any:
    return wavesmith.load(Case(f"{model} {FORMATS[model][0]}", ("experts", "dtype=bf16")).spec(), device=GPU)


def random_weights(kernel: Any) -> dict[str, Any]:
    return {
        t.name: fill(t.name, torch.empty(t.shape, dtype=getattr(torch, t.dtypes[0]), device=GPU))
        for t in kernel.signature.tensors
        if t.name.startswith(("gate", "up", "down"))
    }


def time_ours(kernel: Any, copies: list[dict[str, Any]], ids: Any) -> float:
    _, tokens, k = ids.shape
    x = torch.randn(kernel.signature.tensors[0].shape_for(tokens), dtype=torch.bfloat16, device=GPU)
    weights, y = torch.full((tokens, k), 1 / k, device=GPU), torch.empty_like(x)
    routings = [one.clone() for one in ids]  # aligned, as a router's own output is
    us = time_us(
        lambda i: kernel(x=x, ids=routings[i % ROUTINGS], weights=weights, y=y, **copies[i % COPIES]),
        ROUTINGS,
    )
    if not y.isfinite().all():
        raise RuntimeError(f"Wavesmith's output is not finite at {tokens} tokens")
    return us


def compare(model: str, counts: list[int]) -> None:
    hidden, intermediate, experts, k = MODELS[model]
    with ThreadPoolExecutor() as pool:
        loading = pool.submit(load_ours, model)
        products = [Product(model, 2 * intermediate, hidden, k), Product(model, hidden, intermediate, 1)]
        jobs = [pool.submit(p.compile, tuning, n) for p in products for tuning in TUNINGS for n in counts]
    for job in jobs:
        job.result()
    kernel = loading.result()
    copies = [random_weights(kernel) for _ in range(COPIES)]
    for tokens in counts:
        torch.manual_seed(tokens)
        ids = torch.rand(ROUTINGS, tokens, experts, device=GPU).topk(k).indices.int()
        ours = time_ours(kernel, copies, ids)
        first, second = (time_humming(product, ids) for product in products)
        cells = [f"{up + down:.1f} ({up:.1f} + {down:.1f})" for up, down in zip(first, second, strict=True)]
        print(f"| {model} {FORMATS[model][0]} x{tokens} | {ours:.1f} | {' | '.join(cells)} |", flush=True)
        for product in products:
            print(f"x{tokens}, {product.rows} rows: {product.tune('default', tokens)}", file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=FORMATS, default=list(FORMATS))
    parser.add_argument("--tokens", nargs="+", type=int, default=[1, 8, 64, 512, 4096])
    arguments = parser.parse_args()
    torch.cuda.set_stream(torch.cuda.Stream())  # the default stream cannot be captured
    print(f"| µs on {torch.cuda.get_device_name(GPU)} | Wavesmith | Humming | Humming, mma.sync alone |")
    print("|---|---|---|---|", flush=True)
    for model in arguments.models:
        compare(model, arguments.tokens)


if __name__ == "__main__":
    main()
