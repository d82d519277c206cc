"""The ways in which expert kernels break, each on a small input."""

import numpy as np
import pytest
from kernel_rig import GPU, WAVES, Rig, assert_same_bits, assert_within, distinct, lua, pooled, slow
from layers import LayerU, bound, check_layer, layer, random_inputs

on_both_waves = pytest.mark.parametrize("target", distinct(WAVES))


@on_both_waves
@pytest.mark.parametrize("name", ["q8_0", "f16"])
def test_the_swiglu_product_is_beyond_f16(name, target):
    u = LayerU(target, name)
    for tokens in {70, *u.rig.starts()}:
        u.check(tokens, 262_144, c=512)


@on_both_waves
def test_an_expert_is_beyond_f16_until_it_is_weighted(target):
    u = LayerU(target, dtype="f16", k=1)
    for tokens in u.rig.starts():
        u.check(tokens, 20_000, c=200, ids=3, weights=0.125)


@on_both_waves
def test_one_crowded_expert(target):
    u = LayerU(target, k=1)
    u.check(67, 2.924234, ids=3, layout="odd")
    for tokens in {67, *u.rig.boundaries()}:
        u.check(tokens, 2.924234, ids=3)


@on_both_waves
def test_invalid_ids_are_skipped(target):
    u = LayerU(target)
    for tokens in u.rig.boundaries():
        ids = np.resize([[-1, 2], [-1, 4], [2, 2], [2**31 - 1, -(2**31)]], (tokens, 2))
        u.check(tokens, np.resize([1.096588, 0, 2.193176, 0], (tokens, 1)), ids=ids, weights=0.5)
    for tokens in u.rig.starts():
        u.check(tokens, 0, ids=(-1, 4), weights=np.nan)


@on_both_waves
def test_sizes_that_no_tile_divides(target):
    rig = Rig("experts", layer("q8_0", hidden=96, intermediate=160), target)
    for index, tokens in enumerate(rig.boundaries()):
        check_layer(
            rig, tokens, ["aligned", "packed", "odd"][index % 3], beta=index % 2, first_expert=index % 3 - 1
        )


def test_a_size_that_no_block_divides(wavesmith, tmp_path):
    (tmp_path / "s.lua").write_text(f'experts "e" {lua(layer("q8_0", down="q4_k", intermediate=320))}')
    error = wavesmith("build", tmp_path / "s.lua", "-o", tmp_path, status=2).stderr
    assert all(word in error for word in ("s.lua:1:", "formats.down", "intermediate", "256"))


def narrow(target):
    return Rig("experts", layer("q8_0", hidden=32, intermediate=32, experts=16, k=8), target)


@pytest.mark.parametrize("target", ["gfx1100", *([] if GPU else [slow("gfx942")])])
def test_more_slots_than_a_grid_has_blocks(target):
    check_layer(narrow(target), 8200, "packed")


@on_both_waves
def test_the_order_of_arrival_changes_no_bit(target):
    rig = Rig("experts", layer("q4_k", experts=32, k=8), target) if GPU else narrow(target)
    for tokens in (3, 200):
        inputs = random_inputs(rig, tokens)
        first = rig.run(tokens, inputs)
        for _ in range(19):
            assert_same_bits(rig.run(tokens, inputs), first)


@on_both_waves
def test_scratch_grows_no_faster_than_tokens(target):
    size = narrow(target).kernel.scratch_size
    assert 0 < size(40_960) <= 10 * size(4096)
    sizes = [size(tokens) for tokens in range(5000)]
    assert sizes == sorted(sizes)


@on_both_waves
@pytest.mark.parametrize("name", ["q8_0", "f16"])
def test_activations_of_every_size(name, target):
    """Neighbouring rows differ in size, and each size is judged apart."""
    rig, sizes = Rig("experts", layer(name), target), [1e-6, 1e-3, 1e3, 1e6]
    for tokens in (2, 4, 64):
        inputs = random_inputs(rig, 64)
        inputs["x"] *= np.resize(sizes, (64, 1))
        want = rig.reference(64, inputs)["y"]
        parts = [slice(start, start + tokens) for start in range(0, 64, tokens)]
        got = np.concatenate([rig.run(tokens, rig.rows(inputs, part))["y"] for part in parts])
        for index in range(len(sizes)):
            assert_within(got[index :: len(sizes)], want[index :: len(sizes)], bound(rig))


@on_both_waves
@pytest.mark.parametrize("name", ["q8_0", "f16"])
def test_tiny_activations_give_results_that_shrink(name, target):
    rig = Rig("experts", layer(name), target)
    sizes = np.resize([1e-8, 1e-12, 1e-19, 1e-20, 1e-30, 1e-38, 1e-43, 0], (16, 1))
    inputs = random_inputs(rig, 16)
    inputs["x"] *= sizes
    for tokens in (1, 4, 16):
        assert (np.abs(rig.run_pooled(tokens, inputs)["y"]) <= sizes).all()


@on_both_waves
@pytest.mark.parametrize("name", ["q8_0", "f16"])
def test_a_nan_reaches_no_other_token(name, target):
    rig = Rig("experts", layer(name), target)
    for tokens in (max(start, 2) for start in rig.starts()):
        inputs = random_inputs(rig, tokens)
        clean = rig.run(tokens, inputs)["y"]
        inputs["x"][0, 77] = np.nan
        inputs["x"][3::7, 5] = np.inf
        spoilt = rig.run(tokens, inputs)["y"]
        others = np.isfinite(inputs["x"]).all(1)
        np.testing.assert_array_equal(spoilt[others], clean[others])
        assert np.isfinite(clean).all()


@pytest.mark.parametrize("target", ["gfx942", *([] if GPU else [slow("gfx1100")])])
def test_weights_beyond_4_gib(target):
    chosen = [0, 2048, 4095]
    fields = layer("f16", experts=4096, k=3, hidden=1024, intermediate=1024)
    rig = Rig("experts", fields, target)
    shape, rng = (3, 1024, 1024), np.random.default_rng(1)
    weights = {
        name: rng.normal(0, 1 / 32, shape).astype(np.float16).view(np.uint8) for name in fields["formats"]
    }
    for tokens in rig.starts(200):
        slots = np.full((tokens, 3), -1)
        slots[0], slots[-1] = [2, 1, 0], [1, 2, 0]
        inputs = weights | {"x": rng.normal(0, 1, (tokens, 1024)), "weights": [1, 0.75, 0.5]}
        of_three_experts = rig.reference(tokens, inputs | {"ids": slots})["y"]
        inputs["ids"] = np.take([*chosen, -1], slots)
        got = rig.run_sparse(tokens, inputs, weights, stride=2**21, indices=chosen)["y"]
        assert np.linalg.norm(got - of_three_experts) < 1e-2 * np.linalg.norm(of_three_experts)


@on_both_waves
def test_many_experts_that_the_sorting_blocks_share_unevenly(target):
    rig = Rig("experts", layer("f16", hidden=16, intermediate=16, experts=70, k=8), target)
    for index, tokens in enumerate(rig.starts()):
        check_layer(rig, tokens, first_expert=9 * (index % 2))


@on_both_waves
def test_a_block_of_zero_codes_adds_nothing_at_any_scale(target):
    """mxfp4's largest scales overflow f16 and bf16, and times a large code f32 too."""
    rig = Rig("experts", layer("mxfp4", hidden=96, intermediate=96), target)
    for tokens in {1, 70, *rig.starts(200)}:
        inputs = random_inputs(rig, pooled(tokens))
        for name in ("gate", "up", "down"):
            blocks = inputs[name].reshape(4, 96, 3, 17)
            blocks[:, :, 1] = 0
            blocks[:, :, 1, 0] = np.resize([252, 253, 255, 254, 0], 96)
        want = rig.reference(pooled(tokens), inputs)["y"]
        assert np.isfinite(want).all()
        assert_within(rig.run_pooled(tokens, inputs)["y"], want, bound(rig))
