"""The formats that tests/kernels leaves out meet their bound in decode and in prefill, on every family."""

import cref
import numpy as np
import pytest
from kernel_rig import FAMILIES, WAVES, Rig, assert_within, distinct, pooled, slow
from layers import layer

BOUND = 2.5e-2
# Gate, up and down, and the fields that go with them.
LAYERS = [
    (("iq1_s", "iq1_m", "iq2_xs"), {}),
    (("iq2_s", "iq3_xxs", "iq3_s"), {}),
    (("q1_0", "q2_0", "nvfp4"), {}),
    (("tq1_0", "tq2_0", "tq1_0"), {}),
]


def random_inputs(rig, tokens):
    rng, inputs = np.random.default_rng(7), {}
    options = {
        key: rig.fields[key]
        for key in ("group", "zeros", "scale_dtype", "global_scales")
        if key in rig.fields
    }
    for seed, name in enumerate(
        prefix + matrix for prefix in ("", "shared_") for matrix in ("gate", "up", "down")
    ):
        if info := rig.infos.get(name):
            tensors = cref.random_matrix(info.type, info.shape, info.shape[-1] ** -0.5, seed, name, **options)
            inputs |= {plane: data for plane, (_, data) in tensors.items()}
    slots = (tokens, rig.fields["k"])
    return inputs | {
        "x": cref.rounded(rig.infos["x"].type, rng.normal(0, 1, rig.infos["x"].shape_at(tokens))),
        "ids": rng.integers(0, rig.fields["experts"], slots),
        "weights": rng.uniform(0.25, 1.25, slots),
    }


def check(rig, tokens, layout):
    inputs = random_inputs(rig, pooled(tokens))
    assert_within(
        rig.run_pooled(tokens, inputs, layout)["y"], rig.reference(pooled(tokens), inputs)["y"], BOUND
    )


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
        check(rig, tokens + 1, "packed")
    check(rig, 17, "odd")
