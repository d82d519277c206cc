"""`addressing = "table"`: experts anywhere in memory, and some nowhere."""

from functools import partial

import numpy as np
import pytest
from kernel_rig import FAMILIES, Rig, assert_within, distinct, pooled, slow
from layers import bound, check_layer, layer, random_inputs
from placement import Table

ROUTER = {"experts": 4, "k": 2, "renormalize": True}
LAYERS = {
    "blocks": layer("q4_k", "q8_0", "q6_k", biases=True),
    "planes": layer("int4_packed", "fp8_channel", "fp8_block", router=ROUTER, zeros=True, group=64),
    "globals": layer("nvfp4_planar", down="mxfp4_planar", global_scales=True, shared={"intermediate": 64}),
    "plain": layer("bf16", hidden=200, intermediate=72, activation="relu2", router=ROUTER),
}
IN_EVERY_RUN = {"blocks": "gfx1100", "planes": "gfx942"}


@pytest.mark.parametrize(
    ("name", "target"),
    [
        (name, target) if IN_EVERY_RUN.get(name) == target else slow(name, target)
        for name in LAYERS
        for target in distinct(FAMILIES)
    ],
)
def test_scattered_and_absent_experts(name, target):
    fields = LAYERS[name] | {"addressing": "table"}
    rig = Rig("moe" if "router" in fields else "experts", fields, target)
    tables = [name for name, info in rig.infos.items() if info.table]
    assert "up" in tables
    check_layer(rig, 17, "odd", first_expert=1)
    for index, tokens in enumerate(rig.starts(200)):
        # Only `up` says that an expert is absent. The other pointers may be null too, or still point at it.
        absent = [0, 2] if index % 2 else [3]
        places = dict.fromkeys(tables if index % 3 else ["up"], partial(Table, absent=absent))
        inputs = random_inputs(rig, pooled(tokens))
        want = rig.reference(pooled(tokens), inputs, absent=np.isin(range(4), absent))["y"]
        assert_within(rig.run_pooled(tokens, inputs, places=places)["y"], want, bound(rig))
