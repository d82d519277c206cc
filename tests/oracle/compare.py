"""Holds each family's imported `moe` against the same layer in transformers. Arguments name the families."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import modelling
import numpy as np
import torch
import transformers
from model_families import FAMILIES, H
from spec_reader import kernels_of

PROGRAM = Path(os.environ.get("WAVESMITH_BUILD", "build"), "wavesmith").resolve()
DEVICE = os.environ.get("WAVESMITH_TEST_DEVICE", "sim:gfx1100")
IN_TRANSFORMERS = [name for name in FAMILIES if name not in ("kimi_k3", "deepseek_v41")]
BOUND = 1e-2
# Sixteen rows in calls of a few tokens, and one batch.
CALLS = {"decode": [1, 3, 4, 4, 4], "prefill": [70]}
MATRICES = {prefix + name for prefix in ("", "shared_") for name in ("gate", "up", "down")}


class Mismatch(Exception):
    pass


def expect(condition, message):
    if not condition:
        raise Mismatch(message)


def wavesmith(*args):
    done = subprocess.run([PROGRAM, *map(str, args)], capture_output=True, text=True, check=False)
    expect(done.returncode == 0, done.stderr.strip())
    return done.stdout


def save(folder, tensors):
    """Writes .npy files, and gives the arguments of `wavesmith run` that name them."""
    for name, tensor in tensors.items():
        stored = tensor.bfloat16().view(torch.uint16) if name in MATRICES else tensor
        np.save(folder / f"{name}.npy", stored.contiguous().numpy())
    return [f"{name}={folder / name}.npy" for name in tensors]


def run_kernel(folder, name, weights, inputs, calls):
    """Gives ids and y, with the rows split into calls."""
    ids, ys, out = [], [], folder / "out"
    for rows in torch.arange(sum(calls)).split(calls):
        arguments = save(folder, {key: tensor[rows] for key, tensor in inputs.items()})
        wavesmith("run", folder / "model.wsb", name, "--device", DEVICE, "-o", out, *weights, *arguments)
        ids.append(np.load((folder if "ids" in inputs else out) / "ids.npy"))
        ys.append(np.load(out / "y.npy"))
    return np.concatenate(ids), torch.from_numpy(np.concatenate(ys))


def errors_of(folder, name, layer):
    weights, errors = save(folder, layer.tensors()), {}
    for regime, calls in CALLS.items():
        x = torch.randn(sum(calls), H)
        inputs, expected_ids, expected = layer.run(x)
        ids, y = run_kernel(folder, name, weights, inputs, calls)
        expect(
            np.array_equal(np.sort(ids), np.sort(expected_ids.numpy())), f"{name}: other experts in {regime}"
        )
        errors[regime] = float((layer.finish(x, y) - expected).norm() / expected.norm())
    return errors


def import_family(folder, keys, config):
    """Imports the makers' form of the config, and checks that transformers' own form says the same."""
    (folder / "config.json").write_text(json.dumps(keys))
    wavesmith("import", folder / "config.json", "-o", folder / "model.lua")
    kernels = kernels_of((folder / "model.lua").read_text())
    config.save_pretrained(folder / "saved")
    saved = kernels_of(wavesmith("import", folder / "saved" / "config.json"))
    expect(saved == kernels, "the config as transformers saves it gives another spec")
    return kernels


def compare(folder, keys):
    config = modelling.load_config(keys)
    kernels, layers = import_family(folder, keys, config), modelling.sparse_layers(config)
    served = sorted(index for kernel in kernels.values() for index in kernel["layers"])
    expect(
        served == list(layers),
        f"the spec serves layers {served}, but the model has experts in {list(layers)}",
    )
    target = DEVICE.removeprefix("sim:") if DEVICE.startswith("sim:") else "jit"
    wavesmith("build", folder / "model.lua", "-o", folder, "--target", target)
    results = [
        errors_of(folder, name, modelling.Layer(layers[k["layers"][-1]])) for name, k in kernels.items()
    ]
    worst = {regime: np.max([errors[regime] for errors in results]) for regime in CALLS}
    report = ", ".join(f"{regime} {error:.1e}" for regime, error in worst.items())
    expect(all(error < BOUND for error in worst.values()), f"{report}: the bound is {BOUND}")
    return f"same experts; {report}"


def main(names):
    if unknown := [name for name in names if name not in IN_TRANSFORMERS]:
        print(f"no oracle for {', '.join(unknown)}; there are {', '.join(IN_TRANSFORMERS)}", file=sys.stderr)
        return 2
    transformers.logging.set_verbosity_error()
    torch.set_grad_enabled(False)
    print(f"Relative L2 error against transformers {transformers.__version__}, with bf16 weights on {DEVICE}")
    failed = 0
    for name in names:
        torch.manual_seed(0)
        with tempfile.TemporaryDirectory() as folder:
            try:
                result = compare(Path(folder), FAMILIES[name][0])
            except Mismatch as mismatch:
                result, failed = f"FAILED: {mismatch}", failed + 1
        print(f"{name:18} {result}", flush=True)
    print(f"{len(names) - failed} passed, {failed} failed")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or IN_TRANSFORMERS))
