"""Every weight format meets its bound in decode and in prefill, on every family."""

import cref
import pytest
from kernel_rig import FAMILIES, GPU, Rig, distinct
from layers import TRIPLES, check_layer, layer


def triples_on_families():
    """The triples rotate from family to family, so every format is gate, up and down.

    Every run takes each triple to one of the first families, and tests/formats has the rest of both. The other pairs
    are long tests.
    """
    targets = [FAMILIES[0]] * 3 + [FAMILIES[-1]] if GPU else FAMILIES
    for index, triple in enumerate(TRIPLES):
        for turn, target in enumerate(targets, index):
            formats = triple[turn % 3 :] + triple[: turn % 3]
            marks = [] if GPU or target == FAMILIES[index] else pytest.mark.full
            yield pytest.param(formats, target, id="-".join([*formats, target]), marks=marks)


@pytest.mark.parametrize(("formats", "target"), list(triples_on_families()))
def test_mixed_formats(formats, target):
    rig = Rig("experts", layer(*formats, hidden=512), target)
    for tokens in rig.starts():
        check_layer(rig, tokens + 1, "packed")
    check_layer(rig, 17, "odd")


@pytest.mark.full
@pytest.mark.parametrize("target", distinct(FAMILIES))
@pytest.mark.parametrize("name", cref.FORMATS)
def test_one_format_in_every_variant(name, target):
    rig = Rig("experts", layer(name, intermediate=768), target)
    for tokens in rig.starts():
        check_layer(rig, tokens)


@pytest.mark.parametrize("target", distinct(["gfx942", "gfx1201"]))
@pytest.mark.parametrize(("name", "hidden"), [("q4_k", 768), ("mxfp4", 160), ("bf16", 200)])
def test_gate_and_up_in_one_format(name, hidden, target):
    """Prefill then decodes them in registers. The last two sizes leave its last round part empty."""
    rig = Rig("experts", layer(name, down="f16", hidden=hidden, intermediate=40), target)
    for tokens in rig.boundaries():
        check_layer(rig, tokens)
