"""The formats that tests/kernels leaves out meet their bound in decode and in prefill, on every family."""

import pytest
from kernel_rig import FAMILIES, WAVES, Rig, distinct, slow
from layers import check_layer, layer

# Gate, up and down, and the fields that go with them.
LAYERS = [
    (("iq1_s", "iq1_m", "iq2_xs"), {}),
    (("iq2_s", "iq3_xxs", "iq3_s"), {}),
    (("q1_0", "q2_0", "nvfp4"), {}),
    (("tq1_0", "tq2_0", "fp8_channel"), {}),
    (("int4_packed", "mxfp4_planar", "nvfp4_planar"), {}),
]


def layers_on_families():
    """The formats rotate from family to family, so each is gate, up and down."""
    for index, (triple, fields) in enumerate(LAYERS):
        for turn, target in enumerate(distinct(FAMILIES), index):
            formats = triple[turn % 3 :] + triple[: turn % 3]
            marks = [] if target == WAVES[index % 2] else slow().marks
            yield pytest.param(formats, fields, target, id="-".join([*formats, target]), marks=marks)


@pytest.mark.parametrize(("formats", "fields", "target"), list(layers_on_families()))
def test_layer(formats, fields, target):
    rig = Rig("experts", layer(*formats, **{"hidden": 512} | fields), target)
    for tokens in rig.starts():
        check_layer(rig, tokens + 1, "packed")
    check_layer(rig, 17, "odd")
