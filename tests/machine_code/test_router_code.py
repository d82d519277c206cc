"""The router's machine code. tests/kernels holds it against -fapprox-func."""

import json

import pytest
from code_objects import FAMILIES, FLAGSHIPS, WIDE_LOAD

ROUTERS = """
router "plain" { experts = 512, k = 10, score = "softmax", renormalize = true }
router "strata" { experts = 512, k = 10, numerics = "strata", renormalize = { floor = 2^-14 } }
"""
F64 = r"\w+_f64"
THROUGH_LDS = "ds_(bpermute|permute|swizzle)"


def check_routers(compiled, chip):
    plain, strata = (compiled(ROUTERS, chip)[name] for name in ("plain", "strata"))
    plain.assert_sound()
    strata.assert_sound()
    assert not plain.all_code().matching(F64), chip
    assert strata.all_code().matching(F64), chip


@pytest.mark.parametrize("chip", FAMILIES)
def test_each_family_gets_a_router_in_registers_with_f64_only_for_strata(compiled, chip):
    check_routers(compiled, chip)


@pytest.mark.full
def test_so_does_every_other_chip(wavesmith, compiled, tmp_path):
    (tmp_path / "r.lua").write_text(ROUTERS)
    wavesmith("build", tmp_path / "r.lua", "-o", tmp_path, "--target", "jit", "--bundle-only")
    builds = json.loads(wavesmith("inspect", tmp_path / "r.wsb", "--json").stdout)["kernels"][0]["builds"]
    chips = [chip for build in builds for chip in build["chips"].split() if chip.startswith("gfx")]
    assert set(chips) > set(FAMILIES)
    for chip in chips:
        check_routers(compiled, chip)


@pytest.mark.parametrize(
    "target", ["gfx1100", pytest.param("gfx1151", marks=pytest.mark.full), "gfx1201", "gfx942"]
)
@pytest.mark.parametrize("model", ["deepseek-v3", "deepseek-v4"])
def test_groups_biases_and_other_scores_need_no_f64_or_scratch(compiled, root, model, target):
    for router in compiled(root / f"specs/router-{model}.lua", target).values():
        router.assert_sound()
        assert not router.all_code().matching(F64)


@pytest.mark.parametrize("target", FAMILIES)
@pytest.mark.parametrize("tokens", [1, 65536])
def test_reductions_use_dpp_and_logits_come_16_bytes_a_lane(compiled, target, tokens):
    router = compiled(ROUTERS, target)["plain"]
    (symbol,) = router.launches(tokens)
    code = router.code(symbol)
    assert code.count(r"v_\w+_dpp") >= 8
    # DPP has no exchange between rows of 16 lanes in a wave of 64, and no broadcast of any one lane.
    assert code.count(THROUGH_LDS) <= (1 if router.wave == 32 else 5)
    assert code.count(WIDE_LOAD) >= 2


@pytest.mark.parametrize("target", FLAGSHIPS)
def test_a_batch_fills_each_simd(compiled, target):
    router = compiled(ROUTERS, target)["plain"]
    (symbol,) = router.launches(65536)
    assert router.entries[symbol]["occupancy"] * router.wave >= 384
