"""A real model: Granite 3.1 1B, on the activations of a real sentence. It is a download of 2.7 GB."""

import os
import subprocess
import sys

import gguf
import numpy as np
import pytest
import torch
import transformers
import wavesmith as ws
import wavesmith.transformers
from huggingface_hub import snapshot_download
from python_rig import DEVICE, QUANTISED_BOUND, route, swiglu_experts, token_errors
from wavesmith import checkpoint, pytorch

pytestmark = [pytest.mark.full, pytest.mark.download]

MODEL = "ibm-granite/granite-3.1-1b-a400m-instruct"
SENTENCE = "The capital of France is Paris, and the river that runs through it, 777 km long, is called the"
LAYERS, K = 24, 8
# Its first token has the model's largest channels.
HARDEST_LAYER = 21
OTHER_FAMILIES = ["sim:gfx906", "sim:gfx1030", "sim:gfx1201", "sim:gfx90a", "sim:gfx942", "sim:gfx950"]
CASES = [(DEVICE, index) for index in range(LAYERS)]
CASES += [(device, HARDEST_LAYER) for device in OTHER_FAMILIES if DEVICE.startswith("sim:")]


@pytest.fixture(scope="module")
def folder():
    return snapshot_download(MODEL)


@pytest.fixture(scope="module")
def tokens(folder):
    return transformers.AutoTokenizer.from_pretrained(folder)(SENTENCE, return_tensors="pt").input_ids


@pytest.fixture(scope="module")
def layers(folder, tokens):
    """Each layer's block in transformers, with its input."""
    model, found = transformers.AutoModel.from_pretrained(folder).requires_grad_(False), []
    for layer in model.layers:
        layer.block_sparse_moe.register_forward_pre_hook(
            lambda block, given: found.append((block, given[0][0]))
        )
    model(tokens)
    assert len(found) == LAYERS
    return found


@pytest.mark.parametrize(("device", "index"), CASES)
def test_every_token_in_q8_0_is_within_the_bound(folder, layers, device, index):
    block, x = layers[index][0], layers[index][1].float().numpy()
    gate, up = block.experts.gate_up_proj.chunk(2, dim=1)
    matrices, kind = {"gate": gate, "up": up, "down": block.experts.down_proj}, gguf.GGMLQuantizationType.Q8_0
    stored = {name: gguf.quantize(matrix.float().numpy(), kind) for name, matrix in matrices.items()}
    values = {name: gguf.dequantize(blocks, kind) for name, blocks in stored.items()}
    router = block.router.weight.float().numpy()
    ids, weights = route(x.astype(np.float64) @ router.T, K)
    expected = swiglu_experts(x, ids, weights, **values)

    kernel, worst = ws.load(ws.import_spec(folder, "q8_0"), device=device), {}
    for regime, calls in {"decode": np.split(x, len(x)), "prefill": [x]}.items():
        outputs = [kernel(x=rows, router=router, **stored) for rows in calls]
        np.testing.assert_array_equal(np.concatenate([out["ids"] for out in outputs]), ids)
        errors = token_errors(np.concatenate([out["y"] for out in outputs]), expected)
        worst[regime] = errors.max()
        print(f"{device} layer {index} {regime}: {errors.max():.1e} at token {errors.argmax()} of {len(x)}")
    assert all(error < QUANTISED_BOUND for error in worst.values()), worst


def test_a_layer_loads_from_the_checkpoint(folder, layers):
    kernel, weights = checkpoint.load_layer(folder, 3, device=DEVICE)
    block, x = layers[3]
    expected = {"router": block.router.weight.float(), "down": block.experts.down_proj}
    expected["gate"], expected["up"] = block.experts.gate_up_proj.chunk(2, dim=1)
    assert weights.keys() == expected.keys()
    assert all(torch.equal(weights[name].cpu(), expected[name]) for name in expected)
    assert kernel(x=x[:1].float().to(weights["up"].device), **weights)["y"].isfinite().all()


@torch.no_grad()
def test_the_logits_are_as_near_to_f32_as_the_stock_ones(folder, tokens, monkeypatch):
    monkeypatch.setenv("WAVESMITH_DEVICE", DEVICE)
    place = pytorch.torch_device(ws.load('router "r" { experts = 2, k = 1 }').device)
    model = transformers.AutoModelForCausalLM.from_pretrained(folder, experts_implementation="wavesmith").to(
        place
    )

    def logits():
        """The last token is a step of decode."""
        prompt = model(tokens[:, :-1].to(place))
        step = model(tokens[:, -1:].to(place), past_key_values=prompt.past_key_values)
        return torch.cat([prompt.logits[0], step.logits[0]]).float().cpu().numpy()

    ours = logits()
    model.set_experts_implementation("grouped_mm")
    stock = logits()
    model.float()
    exact = logits()
    ours_off, stock_off = token_errors(ours, exact).mean(), token_errors(stock, exact).mean()
    print(f"mean error of the logits: {ours_off:.1e}, and {stock_off:.1e} with the stock experts")
    assert not np.array_equal(ours, stock)
    assert ours_off < 1.5 * stock_off
    assert ours[-1].argmax() == exact[-1].argmax()


def test_the_demo_agrees(root, packages):
    environment = {**os.environ, "PYTHONPATH": str(packages), "WAVESMITH_DEVICE": DEVICE}
    demo = root / "integrations/python/examples/granite.py"
    done = subprocess.run(
        [sys.executable, demo], env=environment, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("43 of 43") == 4
