"""A real model: quantised Granite is as good with the library as in stock llama.cpp."""

import os
import re
import sys

import pytest
from llama_rig import own_lines, took

pytestmark = [pytest.mark.full, pytest.mark.download]

MODEL, LAYERS = "ibm-granite/granite-3.1-1b-a400m-instruct", 24
# llama-perplexity scores the second half of each chunk, and gives no figures for under 100 tokens.
CHUNK_TOKENS = 128
# Rounding moves each token's loss at random, so a bar of 0.5% needs thousands of tokens.
CHUNKS = int(os.environ.get("LLAMA_TEST_CHUNKS", "32"))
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
    return figures, own_lines(text)


@pytest.mark.parametrize("recipe", ["Q4_K_M", "IQ4_XS"])
def test_perplexity_and_divergence(rig, root, recipe):
    from huggingface_hub import snapshot_download

    source = root / os.environ.get("LLAMA_CPP", ".tools/llama-cpp-python/vendor/llama.cpp")
    folder = rig.build / "llama/granite"
    folder.mkdir(exist_ok=True)
    convert = [sys.executable, source / "convert_hf_to_gguf.py", "--outtype", "f16", "--outfile"]
    f16 = made(rig, folder / "f16.gguf", lambda out: [*convert, out, snapshot_download(MODEL)])
    model = made(
        rig, folder / f"{recipe}.gguf", lambda out: [rig.programs / "llama-quantize", f16, out, recipe]
    )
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
    base = made(rig, folder / f"logits-{CHUNKS}", lambda out: [*record, "--kl-divergence-base", out])

    stock, _ = score(rig, model, base, library=False)
    ours, lines = score(rig, model, base, library=True)
    print(f"{recipe} on {rig.device}, {CHUNKS} chunks, as (mean, its error): stock {stock}, Wavesmith {ours}")
    assert took(LAYERS, LAYERS) in lines
    assert int(re.match(r"ran (\d+) layers", lines[-1])[1]) in range(LAYERS, LAYERS * CHUNKS + 1, LAYERS)
    assert ours["perplexity"][0] == pytest.approx(stock["perplexity"][0], rel=0.005)
    assert ours["divergence"][0] <= stock["divergence"][0]
