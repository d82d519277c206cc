"""Runs a layer of a real model on a real sentence, beside transformers. `make demo-model` sets it up."""

import os
import sys
from typing import Any

import gguf
import numpy as np
import torch
import transformers
import wavesmith
from huggingface_hub import snapshot_download

MODEL = "ibm-granite/granite-3.1-1b-a400m-instruct"
SENTENCE = (
    "The old lighthouse keeper climbed the 212 steps every evening, trimmed the wick, wound the clockwork, "
    "and wrote in his log which ships had passed the cape."
)
# The first token has channels thousands of times the rest here, which is hard on quantised arithmetic.
LAYER = 21
# For each token, from docs/numerics.md.
BOUNDS = {"bf16": 1e-2, "q8_0": 2.5e-2}


def layer_and_input(folder: str) -> tuple[Any, torch.Tensor]:
    """transformers' own layer in f32, and what the model feeds it."""
    model = transformers.AutoModel.from_pretrained(folder)
    block, inputs = model.layers[LAYER].block_sparse_moe, []
    block.register_forward_pre_hook(lambda _, arguments: inputs.append(arguments[0]))
    model(**transformers.AutoTokenizer.from_pretrained(folder)(SENTENCE, return_tensors="pt"))
    return block.float(), inputs[0].float()


def encode(matrix: torch.Tensor, format: str) -> Any:
    """Gives the matrix as the kernel takes it, and rounds transformers' copy to the same values."""
    kind = gguf.GGMLQuantizationType[format.upper()]
    blocks = gguf.quantize(matrix.numpy(), kind)
    matrix.copy_(torch.from_numpy(gguf.dequantize(blocks, kind)))
    return blocks.view(np.uint16) if format == "bf16" else blocks


def errors(y: Any, expected: Any) -> Any:
    return np.linalg.norm(y - expected, axis=1) / np.linalg.norm(expected, axis=1)


@torch.no_grad()
def main() -> int:
    device = os.environ.get("WAVESMITH_DEVICE") or [*wavesmith.gpus(), "sim:gfx1100"][0]
    print(f"Fetching {MODEL} (2.7 GB)", flush=True)
    folder = snapshot_download(MODEL)
    print(f"\n{wavesmith.import_spec(folder)}", flush=True)

    block, sentence = layer_and_input(folder)
    x, published = sentence[0].numpy(), block(sentence)[0].numpy()
    chosen = np.sort(block.router(sentence[0])[0].numpy())
    gate, up = block.experts.gate_up_proj.detach().chunk(2, dim=1)
    matrices = {"gate": gate, "up": up, "down": block.experts.down_proj.detach()}

    print(f'\nLayer {LAYER} on {device}, with the {len(x)} tokens of\n"{SENTENCE}"\n')
    print("Each token's relative L2 error against transformers, which works in f32:\n")
    print("                                on the same weights  on the published ones")
    print("weights  calls    same experts  worst    bound       median   worst", flush=True)
    agree = True
    for format, bound in BOUNDS.items():
        layer = wavesmith.load(wavesmith.import_spec(folder, format), device=device)
        weights = {name: encode(matrix, format) for name, matrix in matrices.items()}
        weights["router"] = block.router.weight.detach().numpy()
        expected = block(sentence)[0].numpy()
        for regime, calls in {"decode": np.split(x, len(x)), "prefill": [x]}.items():
            outputs = [layer(x=rows, **weights) for rows in calls]
            y, ids = (np.concatenate([output[name] for output in outputs]) for name in ("y", "ids"))
            same, error = int((np.sort(ids) == chosen).all(axis=1).sum()), errors(y, expected).max()
            loss = errors(y, published)
            agree &= same == len(x) and error < bound
            print(
                f"{format:8} {regime:8} {f'{same} of {len(x)}':13} {error:<8.1e} {bound:<11.1e} "
                f"{np.median(loss):<8.1e} {loss.max():.1e}",
                flush=True,
            )
    print("\nWavesmith agrees with transformers." if agree else "\nWavesmith DISAGREES with transformers.")
    return 0 if agree else 1


if __name__ == "__main__":
    sys.exit(main())
