"""Times an eager call on the host, and a model of Qwen3-30B's shape beside transformers' own experts.

The model has a few random layers, and a vocabulary cut in proportion, so that the head keeps its share of the
time. Every job compiles in a process of its own; they are timed one at a time, once all have compiled.
"""

import argparse
import itertools
import multiprocessing
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import torch
import wavesmith
import wavesmith.transformers
from transformers import AutoModelForCausalLM, Qwen3MoeConfig, StaticCache

GPU = torch.device("cuda", 0)
HIDDEN, INTERMEDIATE, EXPERTS, K, LAYERS, VOCABULARY = 2048, 768, 128, 8, 48, 151936
CONTEXT, CACHE, PREFILL = 256, 512, 2048
ROUNDS, CALLS = 9, 10
# batched_mm copies an expert's weights for each token, which no card holds in prefill.
# The experts alone, and with `take_routers`.
OURS = ["wavesmith", "wavesmith+routers"]
RIVALS = {"decode": ["grouped_mm", "batched_mm"], "prefill": ["grouped_mm"]}

Step = Callable[[], Any]


def microseconds(step: Step, waits: bool) -> float:
    """For a call, as the median of the rounds. Without `waits` it is the host's time alone."""
    times = []
    for _ in range(ROUNDS + 1):
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(CALLS):
            step()
        if waits:
            torch.cuda.synchronize()
        times.append((time.perf_counter() - start) / CALLS * 1e6)
    return statistics.median(times[1:])


def host_steps() -> dict[str, Step]:
    fields = f"""hidden = {HIDDEN}, intermediate = {INTERMEDIATE}, dtype = "bf16",
      formats = {{ gate = "bf16", up = "bf16", down = "bf16" }}"""
    spec = f"""moe "moe" {{ router = {{ experts = {EXPERTS}, k = {K} }}, {fields} }}
      experts "experts" {{ experts = {EXPERTS}, k = {K}, {fields} }}"""
    moe, experts = (wavesmith.load(spec, name, GPU) for name in ("moe", "experts"))
    x, router = torch.randn(1, HIDDEN).to(GPU, torch.bfloat16), torch.randn(EXPERTS, HIDDEN).to(GPU)
    gate, up = x.new_zeros(2, EXPERTS, INTERMEDIATE, HIDDEN)
    down = x.new_zeros(EXPERTS, HIDDEN, INTERMEDIATE)
    _, ids, weights = moe(x=x, router=router, gate=gate, up=up, down=down).values()
    steps: dict[str, Step] = {
        "moe": lambda: moe(x=x, router=router, gate=gate, up=up, down=down),
        "experts": lambda: experts(x=x, ids=ids, weights=weights, gate=gate, up=up, down=down),
        "x + x": lambda: x + x,
    }
    # Python specialises code once it has run often.
    for step in list(steps.values()) * 100:
        step()
    return steps


def model_step(model: Any, forward: Any, regime: str) -> Step:
    prompt = torch.randint(
        model.config.vocab_size, (1, CONTEXT if regime == "decode" else PREFILL), device=GPU
    )
    if regime == "prefill":
        return lambda: forward(prompt, use_cache=False, logits_to_keep=1)
    cache, token = StaticCache(model.config, max_cache_len=CACHE), prompt[:, :1].clone()
    chosen = model.config._experts_implementation
    model.set_experts_implementation("grouped_mm")
    model(prompt, past_key_values=cache)
    model.set_experts_implementation(chosen)
    return lambda: token.copy_(forward(token, past_key_values=cache).logits.argmax(dim=-1))


def captured(step: Step) -> Step:
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        step(), step()
    with torch.cuda.graph(graph, stream=stream):
        step()
    # The step holds the tensors that the graph uses.
    return lambda: (graph.replay(), step)


def model_steps(implementation: str, regime: str, layers: int) -> dict[str, Step]:
    config = Qwen3MoeConfig(
        hidden_size=HIDDEN,
        moe_intermediate_size=INTERMEDIATE,
        num_experts=EXPERTS,
        num_experts_per_tok=K,
        norm_topk_prob=True,
        num_hidden_layers=layers,
        num_attention_heads=32,
        num_key_value_heads=4,
        head_dim=128,
        vocab_size=VOCABULARY * layers // LAYERS // 128 * 128,
    )
    torch.manual_seed(0)
    with GPU:
        model = AutoModelForCausalLM.from_config(
            config, dtype=torch.bfloat16, experts_implementation=implementation.removesuffix("+routers")
        )
    if implementation.endswith("+routers"):
        wavesmith.transformers.take_routers(model)
    model.eval()
    # Small embeddings would be drowned by attention, and all tokens would choose the same experts.
    model.get_input_embeddings().weight.normal_()
    eager = model_step(model, model, regime)
    eager()
    return {
        "eager": eager,
        "compiled": captured(model_step(model, torch.compile(model, fullgraph=True), regime)),
    }


def job(what: tuple[str, str], layers: int, barrier: Any, turn: Any) -> dict[str, float]:
    regime, implementation = what
    with torch.no_grad():
        try:
            steps = host_steps() if regime == "host" else model_steps(implementation, regime, layers)
            torch.cuda.synchronize()
        finally:
            barrier.wait()
        with turn:
            return {name: microseconds(step, waits=regime != "host") for name, step in steps.items()}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--layers", type=int, default=4)
    layers, context = parser.parse_args().layers, multiprocessing.get_context("spawn")
    jobs = [("host", "wavesmith")] + [(regime, name) for regime in RIVALS for name in OURS + RIVALS[regime]]
    with context.Manager() as manager, ProcessPoolExecutor(len(jobs), context) as pool:
        shared = manager.Barrier(len(jobs)), manager.Lock()
        futures = {what: pool.submit(job, what, layers, *shared) for what in jobs}
        failures = {what: error for what, future in futures.items() if (error := future.exception())}

    print(f"{torch.cuda.get_device_name(GPU)}, PyTorch {torch.__version__}, {layers} layers; µs a call")
    for (regime, name), future in futures.items():
        if (regime, name) in failures:
            print(f"{regime:8} {name:17} FAILED: {failures[regime, name]!r}")
        else:
            print(
                f"{regime:8} {name:17}",
                ", ".join(f"{key} {value:.1f}" for key, value in future.result().items()),
            )
    if failures:
        return 1
    for regime, ours in itertools.product(RIVALS, OURS):
        for mode, us in futures[regime, ours].result().items():
            best, rival = min((futures[regime, name].result()[mode], name) for name in RIVALS[regime])
            print(f"{regime}, {mode}, {ours}: {best / us:.2f} times the tokens per second of {rival}")
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
