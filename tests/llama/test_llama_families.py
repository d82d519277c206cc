"""Tiny random models give stock llama.cpp's logits, with every layer run by Wavesmith."""

import dataclasses

import pytest
from families import FAMILIES
from llama_rig import STEPS, assert_agree, took

pytestmark = [pytest.mark.full, pytest.mark.download]

# docs/numerics.md bounds Wavesmith's error. In the block formats ggml rounds activations too, in its own way.
FLOAT_BAR, BLOCK_BAR = 1e-2, 2.5e-2
# Every format's blocks divide these.
WIDE = {"embedding_length": 256, "expert_feed_forward_length": 256, "expert_count": 4, "expert_used_count": 2}


def check(rig, family, bar, routers=None, **environment):
    ours, stock = rig.both(rig.model(family), **environment)
    assert ours.report == [took(family.layers, family.layers, routers, family.shared)]
    # In most models the last layer gets no tokens from the batch that wants no logits.
    assert family.layers * len(STEPS) - ours.layers_run in (0, 1)
    assert all(piece in ours.specs for piece in family.spec), ours.specs
    assert not stock.lines
    assert_agree(ours, stock, bar)
    return ours


def qwen3(**changes):
    return dataclasses.replace(FAMILIES["qwen3"], **changes)


@pytest.mark.parametrize("name", FAMILIES)
def test_family(rig, name):
    check(rig, FAMILIES[name], FLOAT_BAR)


def test_ggml_may_load_it_as_a_back_end(rig):
    check(rig, qwen3(), FLOAT_BAR, loader="GGML_BACKEND_PATH")


def test_formats_differ_by_layer_and_matrix(rig):
    formats = {
        "0.ffn_down_exps": "q6_k",
        "2.ffn_gate_exps": "iq2_xs",
        "2.ffn_up_exps": "iq3_s",
        "2.ffn_down_exps": "mxfp4",
        "2.ffn_gate_inp": "f16",
        "_exps": "q4_k",
    }
    spec = (
        '{ gate = "q4_k", up = "q4_k", down = "q6_k", router = "f32"',
        '{ gate = "q4_k", up = "q4_k", down = "q4_k", router = "f32"',
        '{ gate = "iq2_xs", up = "iq3_s", down = "mxfp4", router = "f16"',
    )
    ours = check(rig, qwen3(keys=WIDE | {"block_count": 4}, layers=4, formats=formats, spec=spec), BLOCK_BAR)
    assert ours.specs.count("loaded") == 3


def test_merged_blocks_and_a_shared_expert_in_another_format(rig):
    family = FAMILIES["qwen3.5"]
    formats = {"_exps": "q5_0", "gate_shexp": "q8_0", "up_shexp": "q8_0", "down_shexp": "q8_0"}
    check(
        rig, dataclasses.replace(family, formats=formats, spec=('gate = "q5_0"', 'gate = "q8_0"')), BLOCK_BAR
    )


def test_nvfp4_with_a_scale_for_each_matrix(rig):
    family = qwen3(formats={"_exps.weight": "nvfp4"}, scales=("gate", "up", "down"), spec=("global_scales",))
    check(rig, family, BLOCK_BAR)


def test_a_quantised_router_stays_with_ggml(rig):
    check(rig, qwen3(formats={"ffn_gate_inp": "q8_0"}, spec=('experts "layer"',)), FLOAT_BAR, routers=0)
