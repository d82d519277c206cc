"""Bundles that earlier releases wrote. Never rebuild one: add a file for each new format version."""

import json
import lzma
import os
from pathlib import Path

import numpy as np
import pytest

STORED = Path(__file__).parent / "stored"


@pytest.fixture(autouse=True, params=[1, 2])
def version(request, rig):
    rig.bundle.write_bytes(lzma.decompress((STORED / f"version{request.param}.wsb.xz").read_bytes()))
    return request.param


def simulate(rig, kernel, *scalars, **arrays):
    for name, array in arrays.items():
        np.save(rig.folder / f"{name}.npy", array)
    files = [f"{name}={name}.npy" for name in arrays]
    rig.call("run", rig.bundle, kernel, "--device", "sim:gfx1100", "-o", rig.out, *files, *scalars)
    return {path.stem: np.load(path) for path in rig.out.iterdir()}


@pytest.mark.sanitize
def test_it_opens_and_its_objects_load(rig, version):
    description = json.loads(rig.call("inspect", rig.bundle, "--json"))
    assert description["version"] == version
    assert [tensor["name"] for tensor in description["kernels"][0]["tensors"]] == ["logits", "ids", "weights"]
    rig.install("hip", devices="gfx1100")
    loads = rig.call(rig.bundle, "hip:0", program="tests/runtime_load")
    kernels = {1: {"route": [], "layer": []}, 2: {"route": [], "layer": [], "whole": [1, 3]}}[version]
    assert loads == "".join(f"{name} object gfx1100\n" for name in kernels)
    assert {kernel["name"]: kernel.get("layers", []) for kernel in description["kernels"]} == kernels


def test_its_router_runs(rig):
    out = simulate(rig, "route", logits=np.array([[-9, 1, -9, 2, 0]], np.float32))
    assert out["ids"].tolist() == [[3, 1]]
    np.testing.assert_allclose(out["weights"], [[0.7310586, 0.2689414]], rtol=2e-6)


@pytest.mark.parametrize("tokens", [1, 40])
def test_its_experts_run_with_scratch_and_scalars(rig, tokens):
    """Expert e gives (e + 1) * sigmoid(1) in every column. In version 2 the experts are found by table."""
    rig.set(WAVESMITH_CACHE=os.environ["WAVESMITH_CACHE"])  # both counts then share one compile
    ones = np.ones((tokens, 32), np.float32)
    mean = np.full((4, 32, 32), 1 / 32, np.float32)
    out = simulate(
        rig,
        "layer",
        "beta=2",
        "first_expert=10",
        x=ones,
        y=ones,
        ids=np.tile(np.int32([13, 10]), (tokens, 1)),
        weights=np.tile(np.float32([0.5, 1]), (tokens, 1)),
        gate=mean,
        up=mean,
        down=mean * np.float32([1, 2, 3, 4])[:, None, None],
    )
    np.testing.assert_allclose(out["y"], (2 + 3 * 0.7310586) * ones, rtol=1e-2)
