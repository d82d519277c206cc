"""Generated tests of small specs, which bring the hard inputs to every kind of weight, chip and schedule."""

import re

import pytest
from kernel_rig import FAMILIES, GPU, distinct, lua, slow
from layers import layer

CHIPS = distinct([name for name in FAMILIES if name.startswith("gfx")])
ROUTER = {"experts": 8, "k": 2, "renormalize": True}
SHARED = {"intermediate": 128, "gated": True}
SMALL = {"hidden": 128, "intermediate": 128}


def gemm(dtype, **fields):
    return {"n": 80, "k": 512, "dtype": dtype} | fields


KERNELS = {
    "f16": gemm("f16"),
    "bf16": gemm("bf16", batch_invariant=True),
    "q4_k_weights": gemm("f16", format="q4_k"),
    "int4_weights": gemm("bf16", format="int4_packed", zeros=True, group=32, scale_dtype="bf16"),
    "nvfp4_weights": gemm("f32", format="nvfp4_planar", out="bf16"),
    "fp8_weights": gemm("f32", format="fp8_channel"),
    "f16_weights": gemm("f32", format="f16"),
    "k_quants": layer("q4_k", "q5_k", "q6_k", router=ROUTER, batch_invariant=True),
    "no_zeros": layer("iq2_xxs", "iq4_xs", "q2_k", activation="swiglu_clamp", limit=10),
    "small_blocks": layer("q4_0", "mxfp4", "q5_1", **SMALL, activation="swiglu_oai", limit=7, biases=True),
    "plain": layer("f16", "f32", "bf16", **SMALL, router=ROUTER, shared=SHARED, dtype="f16"),
    "relu2": layer("q8_0", **SMALL, activation="relu2", apply_weights="input"),
    "table": layer(
        "int4_packed", "fp8_channel", "fp8_block", **SMALL, router=ROUTER, addressing="table", zeros=True
    ),
    "globals": layer("nvfp4_planar", "mxfp4_planar", "nvfp4", **SMALL, global_scales=True, shared=SHARED),
}
IN_EVERY_RUN = {"f16": "gfx90a", "int4_weights": "gfx1201", "table": "gfx942"}


def check(wavesmith, folder, fields, chip, *flags):
    operation = "gemm" if "n" in fields else "moe" if "router" in fields else "experts"
    (folder / "s.lua").write_text(f'{operation} "op" {lua(fields)}')
    output = wavesmith("test", folder / "s.lua", "-v", "-d", GPU or f"sim:{chip}", *flags).stdout
    variants = int(re.search(r"in (\d+) of \1 variants", output)[1])
    for inputs in (
        "outliers in x",
        "small values" if operation == "gemm" else "outliers in the intermediate",
    ):
        assert len(re.findall(f"^(?:ok|part) .*{inputs}", output, re.MULTILINE)) == variants
    return output


@pytest.mark.parametrize(
    ("name", "chip"),
    [
        (name, chip) if IN_EVERY_RUN.get(name) == chip else slow(name, chip)
        for name in KERNELS
        for chip in CHIPS
    ],
)
def test_hard_inputs(wavesmith, tmp_path, name, chip):
    check(wavesmith, tmp_path, KERNELS[name], chip)


LIKES = [("gfx1201", "gfx942"), ("gfx942", "gfx1100"), ("gfx1100", "gfx1030"), ("gfx1030", "gfx1201")]


@pytest.mark.parametrize(
    ("name", "chip", "like"),
    [
        (name, *pair) if (name, pair) == ("relu2", LIKES[0]) else slow(name, *pair)
        for name in ("relu2", "k_quants", "f16", "q4_k_weights")
        for pair in LIKES
    ],
)
def test_the_schedules_of_another_chip(wavesmith, tmp_path, name, chip, like):
    check(wavesmith, tmp_path, KERNELS[name], chip, "--like", like)


def test_like_reaches_the_generator(wavesmith, tmp_path):
    (tmp_path / "s.lua").write_text(f'gemm "op" {lua(KERNELS["f16"])}')
    assert (
        "gfx1" in wavesmith("test", tmp_path / "s.lua", "-d", "sim:gfx942", "--like", "gfx1", status=2).stderr
    )
