"""The formats that tests/kernels leaves out meet their bound in decode and in prefill, on every family."""

import cref
import pytest
from kernel_rig import FAMILIES, WAVES, Rig, distinct, slow
from layers import TRIPLES, check_layer, layer

# Gate, up and down.
MORE_TRIPLES = [
    ("iq1_s", "iq1_m", "iq2_xs"),
    ("iq2_s", "iq3_xxs", "iq3_s"),
    ("q1_0", "q2_0", "nvfp4"),
    ("tq1_0", "tq2_0", "fp8_channel"),
    ("int4_packed", "mxfp4_planar", "nvfp4_planar"),
]


def test_the_layers_hold_every_format_and_reach_every_family():
    assert sorted(sum(TRIPLES + MORE_TRIPLES, ())) == sorted(cref.FORMATS)
    assert len(TRIPLES + MORE_TRIPLES) >= len(FAMILIES)


def layers_on_families():
    """The formats rotate from family to family, so each is gate, up and down. Every run takes the last families."""
    for index, triple in enumerate(MORE_TRIPLES):
        for turn, target in enumerate(distinct(FAMILIES), index):
            formats = triple[turn % 3 :] + triple[: turn % 3]
            marks = [] if target == FAMILIES[-1 - index] else slow().marks
            yield pytest.param(formats, target, id="-".join([*formats, target]), marks=marks)


@pytest.mark.parametrize(("formats", "target"), list(layers_on_families()))
def test_layer(formats, target):
    rig = Rig("experts", layer(*formats, hidden=512), target)
    for tokens in rig.starts():
        check_layer(rig, tokens + 1, "packed")
    check_layer(rig, 17, "odd")


@pytest.mark.parametrize("target", [slow(target) for target in distinct(WAVES)])
@pytest.mark.parametrize("addressing", ["stride", "table"])
@pytest.mark.parametrize(
    ("formats", "fields"),
    [
        (["int4_packed"], {"zeros": True, "group": 64, "intermediate": 192}),
        (["int4_packed"], {"scale_dtype": "bf16", "group": 32, "hidden": 160, "intermediate": 96}),
        (["nvfp4_planar", "mxfp4_planar", "nvfp4_planar"], {"hidden": 224, "intermediate": 48}),
        (["fp8_channel", "nvfp4", "fp8_channel"], {"global_scales": True, "biases": True}),
    ],
)
def test_planes_with_a_shared_expert(formats, fields, addressing, target):
    fields = layer(*formats, addressing=addressing, shared={"intermediate": 64}, **fields)
    rig = Rig("experts", fields, target)
    for tokens in rig.starts():
        check_layer(rig, tokens + 1, "odd")
