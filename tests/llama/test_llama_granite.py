"""A real model: quantised Granite is as good with the library as in stock llama.cpp."""

import math
import os
import re
import sys

import gguf
import numpy as np
import pytest
from llama_rig import own_lines, took

pytestmark = [pytest.mark.full, pytest.mark.download]

MODEL, LAYERS, HIDDEN, K = "ibm-granite/granite-3.1-1b-a400m-instruct", 24, 1024, 8
BATCHES = {"prompt": (64,), "generation": (1, 1, 1, 1)}
# llama-perplexity scores the second half of each chunk, and gives no figures for under 100 tokens.
CHUNK_TOKENS, BATCH_TOKENS = 128, 512
# Rounding moves each token's loss at random, so a bar of 0.5% needs the whole text, which is -1.
CHUNKS = int(os.environ.get("LLAMA_TEST_CHUNKS", "-1"))
# One thread, because ggml's spin while they wait for each other.
PERPLEXITY_FLAGS = ("--ctx-size", CHUNK_TOKENS, "--threads", 1, "--no-warmup", "--no-repack")


def made(rig, path, command):
    """Files take minutes to make, so they stay in the build folder."""
    if not path.exists():
        unfinished = path.with_suffix(".new")
        rig.call(*command(unfinished), library=False)
        unfinished.rename(path)
    return path


def score(rig, model, base, library):
    divergence = ("--kl-divergence", "--kl-divergence-base", base)
    done = rig.call(
        rig.programs / "llama-perplexity", "-m", model, *PERPLEXITY_FLAGS, *divergence, library=library
    )
    text = done.stdout + done.stderr
    figures = {
        name: tuple(map(float, re.search(rf"Mean\s+{label}\s*:\s*(\S+)\s+±\s+(\S+)", text).groups()))
        for name, label in (("perplexity", r"PPL\(Q\)"), ("divergence", "KLD"))
    }
    return figures, int(re.search(r"over (\d+) chunks", text)[1]), own_lines(text)


@pytest.fixture
def source(root):
    return root / os.environ.get("LLAMA_CPP", ".tools/llama-cpp-python/vendor/llama.cpp")


@pytest.fixture
def f16(rig, source):
    from huggingface_hub import snapshot_download

    folder = rig.build / "llama/granite"
    folder.mkdir(exist_ok=True)
    convert = [sys.executable, source / "convert_hf_to_gguf.py", "--outtype", "f16", "--outfile"]
    return made(rig, folder / "f16.gguf", lambda out: [*convert, out, snapshot_download(MODEL)])


@pytest.fixture(params=["Q4_K_M", "IQ4_XS"])
def model(request, rig, f16):
    quantize = rig.programs / "llama-quantize"
    return made(rig, f16.with_stem(request.param), lambda out: [quantize, f16, out, request.param])


def exact_layer(tensors, layer, x):
    """In f64, on the values that the file's weights stand for."""
    router, gate, up, down = (
        gguf.dequantize(tensor.data, tensor.tensor_type)
        for name in ("gate_inp", "gate_exps", "up_exps", "down_exps")
        for tensor in [tensors[f"blk.{layer}.ffn_{name}.weight"]]
    )
    x = x.astype(np.float64)
    logits = x @ router.T
    weights = np.exp(logits - logits.max(axis=1, keepdims=True)) * (logits >= np.sort(logits)[:, [-K]])
    weights /= weights.sum(axis=1, keepdims=True)
    y = np.zeros_like(x)
    for expert, weight in enumerate(weights.T):
        g = x @ gate[expert].T
        y += weight[:, None] * ((g * (1 + np.tanh(g / 2)) / 2 * (x @ up[expert].T)) @ down[expert].T)
    return y


def test_every_layer_is_nearer_to_exact_than_stocks(rig, source, model):
    """On the same inputs, so unlike the perplexity it owes nothing to which way a later tie falls."""
    text, counts = (source / "docs/build.md").read_text()[:2000], sum(BATCHES.values(), ())

    def run(given, out, library):
        done = rig.call(rig.build / "tests/llama/layers", model, text, given, out, *counts, library=library)
        batches = np.split(np.fromfile(out, np.float32), np.cumsum(counts[:-1]) * LAYERS * 2 * HIDDEN)
        both = np.concatenate([batch.reshape(LAYERS, 2, -1, HIDDEN) for batch in batches], axis=2)
        return both[:, 0], both[:, 1], own_lines(done.stderr)

    x, stock, _ = run(os.devnull, rig.folder / "stock", library=False)
    our_x, ours, lines = run(rig.folder / "stock", rig.folder / "ours", library=True)
    assert np.array_equal(x, our_x) and lines[-1].startswith(f"ran {LAYERS * len(counts)} layers")

    tensors = {tensor.name: tensor for tensor in gguf.GGUFReader(model).tensors}
    exact = np.array([exact_layer(tensors, layer, x[layer]) for layer in range(LAYERS)])
    errors = np.linalg.norm([stock - exact, ours - exact], axis=-1) / np.linalg.norm(exact, axis=-1)
    for name, (theirs, own) in zip(BATCHES, np.split(errors, [sum(BATCHES["prompt"])], axis=2), strict=True):
        print(
            f"{model.stem} on {rig.device}, {name}, a token's error as mean and worst: "
            f"stock {theirs.mean():.2%}, {theirs.max():.2%}; Wavesmith {own.mean():.2%}, {own.max():.2%}"
        )
        assert (own.mean(axis=1) <= theirs.mean(axis=1)).all()


def test_perplexity_and_divergence(rig, source, f16, model):
    # Simulating gfx11's rounding takes over twice as long.
    rig.device = os.environ.get("LLAMA_TEST_DEVICE", "sim:gfx1201")
    text = source / "docs/build.md"
    record = [
        rig.programs / "llama-perplexity",
        "-m",
        f16,
        "-f",
        text,
        *PERPLEXITY_FLAGS,
        "--chunks",
        CHUNKS,
    ]
    base = made(rig, f16.with_name(f"logits-{CHUNKS}"), lambda out: [*record, "--kl-divergence-base", out])

    stock, chunks, _ = score(rig, model, base, library=False)
    ours, _, lines = score(rig, model, base, library=True)
    print(
        f"{model.stem} on {rig.device}, {chunks} chunks, as (mean, its error): stock {stock}, Wavesmith {ours}"
    )
    assert took(LAYERS, LAYERS) in lines
    # The last layer gets no tokens from a batch that holds only first halves, which are not scored.
    batches = math.ceil(chunks * CHUNK_TOKENS / BATCH_TOKENS)
    assert LAYERS * batches - int(re.match(r"ran (\d+) layers", lines[-1])[1]) in range(batches // 2 + 1)
    assert ours["perplexity"][0] == pytest.approx(stock["perplexity"][0], rel=0.005)
    assert ours["divergence"][0] <= stock["divergence"][0]
