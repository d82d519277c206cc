"""Imported GGUF files run through examples/gguf_layer.c, and examples/expert_parallel.c runs under MPI."""

import io
import os
import subprocess

import numpy as np
import pytest
from gguf_models import block, layer_output, sigmoid, swiglu, write
from spec_reader import kernels_of

DEVICE = os.environ.get("WAVESMITH_TEST_DEVICE", "sim:gfx1100")
TOKENS = 16


def oai(g, u):
    c = np.minimum(g, 7)
    return c * sigmoid(1.702 * c) * (np.clip(u, -7, 7) + 1)


V4_RULE = {
    "score": lambda z: np.sqrt(np.log1p(np.exp(z))),
    "activation": lambda g, u: swiglu(np.minimum(g, 1), np.clip(u, -1, 1)),
    "scale": 1.5,
}
QWEN = {"shared": "q8_0", "vectors": ["ffn_gate_inp_shexp.weight"]}
BIASES = ["ffn_gate_inp.bias", "ffn_gate_exps.bias", "ffn_up_exps.bias", "ffn_down_exps.bias"]
SCALES = [f"ffn_{name}.scale" for name in ["gate_exps", "up_exps", "down_exps", "up_shexp", "down_shexp"]]

# architecture: the layers, the writer's options and the rule
MODELS = {
    "qwen35moe": (
        {1: block(256, 256, "q4_k", "q6_k", fused=True, **QWEN), 2: block(256, 32, "q4_0", "q5_1", **QWEN)},
        {"split_max_tensors": 5, "small_first_shard": True},
        {},
    ),
    "deepseek4": (
        {
            0: block(gate="q8_0", shared="q8_0", vectors=["ffn_gate_tid2eid.weight"]),
            1: block(gate="bf16", shared="f16", vectors=["exp_probs_b.bias"]),
        },
        {"keys": {"expert_weights_norm": True, "expert_weights_scale": 1.5, "swiglu_clamp_exp": 1.0}},
        V4_RULE,
    ),
    "qwen4exp": ({0: block(64, 64, "nvfp4", shared="nvfp4", vectors=SCALES)}, {}, {}),
    "gpt-oss": ({0: block(96, 96, "mxfp4", vectors=BIASES)}, {"alignment": 4096}, {"activation": oai}),
}


def build(wavesmith, spec, folder):
    target = DEVICE.removeprefix("sim:") if DEVICE.startswith("sim:") else "jit"
    wavesmith("build", spec, "-o", folder, "--target", target, "--sources-only", "--bundle-only")
    return folder / f"{spec.stem}.wsb"


def run(*command, status=0):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, timeout=300)
    assert done.returncode == status, done.stderr
    return done


def relative_error(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


@pytest.mark.parametrize("architecture", MODELS)
def test_each_layer_runs_as_it_lies_in_the_file(wavesmith, build_dir, tmp_path, architecture):
    blocks, options, rule = MODELS[architecture]
    values = write(tmp_path / "model.gguf", architecture, blocks, **options)
    model, spec = min(tmp_path.glob("model*.gguf")), tmp_path / "model.lua"
    wavesmith("import", model, "-o", spec)
    example = [build_dir / "examples" / "gguf_layer", model, build(wavesmith, spec, tmp_path / "out")]
    kernels = kernels_of(spec.read_text())
    assert [kernel["layers"] for kernel in kernels.values()] == [[layer] for layer in blocks]

    for (name, kernel), layer in zip(kernels.items(), blocks):
        lines = [
            line.split(":")[1].split(";") for line in run(*example, name, layer, DEVICE).stdout.splitlines()
        ]
        ids, first_values, norms = (
            np.array([part.split()[1:] for part in column], float) for column in zip(*lines)
        )
        x = (np.arange(TOKENS * int(kernel["hidden"])) ** 2 % 1009 / 504 - 1).reshape(TOKENS, -1)
        expected_ids, y = layer_output(values[layer], x, **rule)
        assert np.array_equal(ids, expected_ids)
        assert relative_error(first_values, y[:, :8]) < 2.5e-2
        assert relative_error(norms[:, 0], np.linalg.norm(y, axis=1)) < 2.5e-2
    if len(blocks) > 1:
        assert "See `layers`" in run(*example, next(iter(kernels)), max(blocks), DEVICE, status=1).stderr


def test_two_ranks_give_the_result_of_one(wavesmith, root, build_dir, tmp_path):
    bundle = build(wavesmith, root / "examples" / "expert_parallel.lua", tmp_path)
    # Both ranks are on this machine, and talk through shared memory.
    mpirun = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
    mpirun += ["--mca", "pml", "ob1", "--mca", "btl", "self,vader", "--mca", "plm", "isolated"]
    mpirun += ["--mca", "oob_tcp_if_include", "lo"]
    one, two = (
        run(*mpirun, "-n", n, build_dir / "examples" / "expert_parallel", bundle, DEVICE) for n in (1, 2)
    )
    assert "rank 0 ran experts 0 to 7" in one.stderr and "rank 1 ran experts 4 to 7" in two.stderr
    whole, summed = (np.loadtxt(io.StringIO(done.stdout)) for done in (one, two))
    assert whole.shape == (TOKENS, 64) and np.linalg.norm(whole, axis=1).min() > 0.1
    # The two kernels may round in their own ways, within the bound of `experts`.
    assert relative_error(summed, whole) < 1e-2
