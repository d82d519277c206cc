"""Runs llama-bench with and without the library, after checking its logits.

Without --model it writes random models of two real shapes, in Q4_K_M's formats. Qwen3-30B-A3B's takes 18 GB.
The status is 1 if the logits differ, if a layer was left to ggml or if a bar was missed.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import random_gguf
from numpy.typing import NDArray

# The least speed, as a multiple of stock llama.cpp's, for a test that has no bar of its own.
NEVER_SLOWER = 0.98
# Of the median token's logits, in relative L2. Both sides round activations, in different ways, at every layer.
LOGITS_BAR = 2.5e-2
# A deep random model turns that rounding into other choices of experts, so logits are compared on a shallow one.
SHALLOW_LAYERS = 2
# The repeated single tokens are replayed from a recorded graph.
LOGIT_STEPS = (32, 4, 1, 1, 1, 1, 1, 1, 1)


@dataclass
class Model:
    architecture: str
    layers: int
    hidden: int
    intermediate: int
    experts: int
    k: int
    heads: int
    kv_heads: int
    head_size: int
    vocabulary: int
    bars: dict[str, float] = field(default_factory=dict)


MODELS = {
    "qwen3-30b-a3b": Model(
        "qwen3moe", 48, 2048, 768, 128, 8, 32, 4, 128, 151936, {"pp512": 1.7, "tg128": 1.1}
    ),
    "granite-1b-a400m": Model("granitemoe", 24, 1024, 512, 32, 8, 16, 8, 64, 49155),
}


def shapes_of(model: Model) -> dict[str, random_gguf.Shape]:
    hidden, queries, keys = model.hidden, model.heads * model.head_size, model.kv_heads * model.head_size
    layer: dict[str, random_gguf.Shape] = {
        "attn_norm": (hidden,),
        "attn_q": (queries, hidden),
        "attn_k": (keys, hidden),
        "attn_v": (keys, hidden),
        "attn_output": (hidden, queries),
        "ffn_norm": (hidden,),
        "ffn_gate_inp": (model.experts, hidden),
        "ffn_gate_exps": (model.experts, model.intermediate, hidden),
        "ffn_up_exps": (model.experts, model.intermediate, hidden),
        "ffn_down_exps": (model.experts, hidden, model.intermediate),
    }
    if model.architecture == "qwen3moe":
        layer |= {"attn_q_norm": (model.head_size,), "attn_k_norm": (model.head_size,)}
    words = (model.vocabulary, hidden)
    shapes: dict[str, random_gguf.Shape] = {"token_embd": words, "output_norm": (hidden,), "output": words}
    shapes |= {f"blk.{n}.{name}": shape for n in range(model.layers) for name, shape in layer.items()}
    return {f"{name}.weight": shape for name, shape in shapes.items()}


def q4_k_m_format(name: str, layers: int) -> str:
    """As llama-quantize chooses: more bits for the first and last eighth of the layers and each third between."""
    if "norm" in name or "gate_inp" in name:
        return "f32"
    if found := re.match(r"blk\.(\d+)\.(attn_v|ffn_down)", name):
        n = int(found[1])
        return "q6_k" if n < layers // 8 or n >= 7 * layers // 8 or (n - layers // 8) % 3 == 2 else "q4_k"
    return "q6_k" if name == "output.weight" else "q4_k"


def write_model(path: Path, model: Model, programs: Path) -> None:
    keys: dict[str, random_gguf.Key] = {
        "vocab_size": model.vocabulary,
        "context_length": 32768,
        "block_count": model.layers,
        "embedding_length": model.hidden,
        "feed_forward_length": model.intermediate,
        "expert_feed_forward_length": model.intermediate,
        "expert_count": model.experts,
        "expert_used_count": model.k,
        "attention.head_count": model.heads,
        "attention.head_count_kv": model.kv_heads,
        "attention.key_length": model.head_size,
        "attention.value_length": model.head_size,
        "attention.layer_norm_rms_epsilon": 1e-6,
        "logit_scale": 1.0,
    }
    writer = random_gguf.start_model(path, model.architecture, keys)
    random_gguf.write_model(
        writer, shapes_of(model), lambda name: q4_k_m_format(name, model.layers), programs
    )


def run(command: list[object], programs: Path, library: Path | None, **settings: str) -> str:
    """Returns what the command printed. With the library, every layer must have been taken."""
    env = {**os.environ, "LLAMA_BIN": str(programs), "WAVESMITH_VERBOSE": "1", "GGML_NO_BACKTRACE": "1"}
    env |= settings
    for loader in "GGML_BACKEND_PATH", "LD_PRELOAD":
        env.pop(loader, None)
    if library:
        env["LD_PRELOAD"] = str(library)
    done = subprocess.run(list(map(str, command)), env=env, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{command[0]} ended with status {done.returncode}:\n{done.stderr[-3000:]}")
    if library:
        lines = re.findall(r"wavesmith: (?!loaded)(.*)", done.stderr)
        ran = [line for line in lines if re.match("ran [1-9]", line)]
        print(*(line for line in lines if line not in ran[:-1]), sep="\n")
        if not ran or any("left " in line for line in lines):
            sys.exit("Wavesmith did not run every layer.")
    return done.stdout


def logits(
    path: Path, options: argparse.Namespace, library: Path | None, **settings: str
) -> NDArray[np.float32]:
    out = options.folder / "logits"
    run([options.build / "llama/probe", "logits", path, out, *LOGIT_STEPS], options.bin, library, **settings)
    return np.fromfile(out, np.float32).reshape(sum(LOGIT_STEPS), -1)


def replays_are_exact(path: Path, options: argparse.Namespace) -> bool:
    queued = logits(path, options, options.library, GGML_CUDA_DISABLE_GRAPHS="1")
    same = np.array_equal(logits(path, options, options.library), queued)
    print("logits with and without recorded graphs:", "the same bits" if same else "they differ")
    return same


def logits_agree(path: Path, options: argparse.Namespace) -> bool:
    ours, stock = logits(path, options, options.library), logits(path, options, None)
    errors = np.linalg.norm(ours - stock, axis=1) / np.linalg.norm(stock, axis=1)
    medians = [float(np.median(part)) for part in np.split(errors, np.cumsum(LOGIT_STEPS[:2]))]
    print(
        "logits' median relative error: prompt {:.4f}, small batch {:.4f}, single tokens {:.4f}".format(
            *medians
        )
    )
    return all(median < LOGITS_BAR for median in medians)


def speeds(path: Path, options: argparse.Namespace, library: Path | None) -> dict[str, tuple[float, float]]:
    """Tokens a second, and their standard deviation over the repetitions."""
    tests = ["-p", options.prompts, "-n", options.generate, "-r", options.repetitions]
    rows = json.loads(
        run([options.bin / "llama-bench", "-m", path, *tests, "-o", "json"], options.bin, library)
    )
    print(rows[0]["gpu_info"] or rows[0]["cpu_info"])
    return {
        f"pp{row['n_prompt']}" if row["n_prompt"] else f"tg{row['n_gen']}": (row["avg_ts"], row["stddev_ts"])
        for row in rows
    }


def compare(path: Path, bars: dict[str, float], options: argparse.Namespace) -> bool:
    print(f"\n## {path.stem}")
    passed = replays_are_exact(path, options)
    stock, ours = speeds(path, options, None), speeds(path, options, options.library)
    print("\n| test | stock, tokens/s | with Wavesmith | ratio | bar |\n|---|---|---|---|---|")
    for test in stock:
        ratio, bar = ours[test][0] / stock[test][0], bars.get(test, NEVER_SLOWER)
        cells = ["{:,.1f} ± {:,.1f}".format(*side[test]) for side in (stock, ours)]
        print(
            f"| {test} | {cells[0]} | {cells[1]} | {ratio:.2f} | {bar}{'' if ratio >= bar else ', missed'} |"
        )
        passed &= ratio >= bar
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, required=True, help="the folder of llama-bench and its libraries")
    parser.add_argument("--build", type=Path, default=Path("build"), help="Wavesmith's build folder")
    parser.add_argument(
        "--model", type=Path, action="append", default=[], help="a GGUF file; may be repeated"
    )
    parser.add_argument("--shape", choices=MODELS, action="append", help="of a random model; by default all")
    parser.add_argument("--layers", type=int, help="fewer than the real model's, for a small card")
    parser.add_argument("--prompts", default="4,16,64,512,2048", help="llama-bench's -p")
    parser.add_argument("--generate", default="128", help="llama-bench's -n")
    parser.add_argument("--repetitions", default="10", help="llama-bench's -r")
    options = parser.parse_args()
    options.bin = options.bin.resolve()
    options.library = (options.build / "lib/libwavesmith-llama.so").resolve()

    with tempfile.TemporaryDirectory(dir=options.build) as name:
        options.folder = Path(name)
        results = [compare(path, {}, options) for path in options.model]
        for shape in options.shape or ([] if options.model else MODELS):
            model = replace(MODELS[shape], layers=options.layers or MODELS[shape].layers)
            path = options.folder / f"random-{shape}-{model.layers}-layers.gguf"
            write_model(path, model, options.bin)
            results.append(compare(path, model.bars, options))
            write_model(path, replace(model, layers=min(model.layers, SHALLOW_LAYERS)), options.bin)
            results.append(logits_agree(path, options))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
