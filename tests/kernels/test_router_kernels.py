"""The router gives the reference's bits: on every family, with every field, and at every token count."""

import re
import shlex
import subprocess

import cref
import numpy as np
import pytest
from kernel_rig import FAMILIES, GPU, WAVES, Rig, assert_same_bits, distinct, lua, slow
from router_rows import HAND_MADE

STRATA = {"numerics": "strata", "renormalize": {"floor": 2**-14}}
GROUPS = {"select_bias": True, "score": "sigmoid", "groups": {"count": 8, "keep": 4}}


def hard_inputs(rig, rows):
    fields, rng = rig.fields, np.random.default_rng(1)
    inputs = {"logits": cref.hard_logits(rig.infos["logits"].type, rows, fields["experts"])}
    if fields.get("select_bias"):
        inputs["bias"] = rng.normal(0, 0.1, fields["experts"]).round(2)
    if fields.get("select") == "given":
        inputs["ids"] = rng.choice([*range(-1, fields["experts"] + 1), 2**32, -(2**32)], (rows, fields["k"]))
    return inputs


def check_bits(rig, rows, token_counts, layout):
    inputs = hard_inputs(rig, rows)
    want = rig.reference(rows, inputs)
    want["weights"] = cref.rounded(rig.infos["weights"].type, want["weights"])
    for tokens in token_counts:
        last = slice(rows - tokens, rows)
        got = rig.run(tokens, rig.rows(inputs, last), layout)
        assert_same_bits(got, {name: value[last] for name, value in want.items()})


@pytest.mark.parametrize("target", distinct(WAVES))
@pytest.mark.parametrize("name", HAND_MADE)
def test_hand_made_rows(name, target):
    case = HAND_MADE[name]
    rig = Rig("router", case.fields, target)
    for tokens in {len(case.logits), *rig.boundaries(4096)}:
        inputs = {"logits": np.resize(np.array(case.logits, float), (tokens, case.fields["experts"]))}
        inputs |= {"bias": case.bias} if case.bias else {}
        got = rig.run(tokens, inputs, "odd")
        case.check(got["ids"], got["weights"])
        assert_same_bits(got, rig.reference(tokens, inputs))


@pytest.mark.parametrize("target", ["gfx1100", slow("gfx942")])
def test_60000_copies_of_a_row_have_its_bits(target):
    case = HAND_MADE["odd_expert_count"]
    rig, inputs = Rig("router", case.fields, target), {"logits": case.logits}
    alone, copies = rig.run(1, inputs), rig.run(60_000, inputs, "packed")
    case.check(copies["ids"], copies["weights"])
    assert_same_bits(copies, {name: row.repeat(60_000, 0) for name, row in alone.items()})


@pytest.mark.parametrize("target", [*distinct(WAVES), *map(slow, distinct(["portable32", "portable64"]))])
@pytest.mark.parametrize("numerics", ["f32", "strata", "strata_serial"])
@pytest.mark.parametrize(("experts", "k", "rows"), [(512, 10, 65536), (256, 8, 8192)])
def test_equal_bits(experts, k, rows, numerics, target):
    fields = {"experts": experts, "k": k} | ({"renormalize": True} if numerics == "f32" else STRATA)
    choices = "strata.serial=1" if numerics == "strata_serial" else ""
    rows = rows if GPU else 300
    rig = Rig("router", fields, target, choices)
    assert not choices or rig.source != Rig("router", fields, target).source
    check_bits(rig, rows, [1, 36, rows], "packed")


FIELDS = [
    {"experts": 1, "k": 1, "renormalize": True},
    {"experts": 4096, "k": 64, "weights_dtype": "f16", "renormalize": {"floor": 0.5}},
    {"experts": 160, "k": 6, "groups": {"count": 8, "keep": 3, "score": "max"}, "scale": 16},
    {"experts": 256, "k": 8, "renormalize": {"epsilon": 1e-20}, "scale": 2.5} | GROUPS,
    {"experts": 384, "k": 6, "score": "sqrt_softplus", "select_bias": True, "logits_dtype": "bf16"},
    {"experts": 64, "k": 64, "select_bias": True, "logits_dtype": "f16", "ids_dtype": "i64", "scale": -0.3},
    {
        "experts": 33,
        "k": 7,
        "select": "given",
        "ids_dtype": "i64",
        "score": "sqrt_softplus",
        "renormalize": True,
    },
    {"experts": 8, "k": 2, "weights_dtype": "bf16", "tile": {"rows_per_wave": 2, "waves": 2}},
    {"experts": 60, "k": 5, "groups": {"count": 60, "keep": 9}, "score": "sigmoid"},
    {"experts": 1000, "k": 22} | STRATA,
    {"experts": 72, "k": 3, "select": "given", "renormalize": True},
    {"experts": 896, "k": 16, "renormalize": True} | GROUPS,
]


def fields_on_families():
    """CI gives each set of fields one family. The rest of the product is slow."""
    for index, fields in enumerate(FIELDS):
        for target in distinct(FAMILIES):
            covering = GPU or target == FAMILIES[index % len(FAMILIES)]
            marks = [] if covering else pytest.mark.full
            yield pytest.param(fields, target, marks=marks, id=f"{fields['experts']}-{target}")


@pytest.mark.parametrize(("fields", "target"), list(fields_on_families()))
def test_fields(fields, target):
    rig = Rig("router", fields, target)
    for layout in ("odd", "packed"):
        check_bits(rig, 300, [1, 25, rig.starts(298)[-1] + 2], layout)


@pytest.mark.skipif(bool(GPU), reason="reads AMD machine code")
@pytest.mark.parametrize("target", WAVES)
@pytest.mark.parametrize("index", [3, 4, 9])
def test_approximate_functions_change_no_instruction(wavesmith, tmp_path, index, target):
    (tmp_path / "r.lua").write_text(f'router "route" {lua(FIELDS[index] | {"experts": 64})}')
    wavesmith("build", tmp_path / "r.lua", "-o", tmp_path, "--target", target, "--sources-only")
    source = tmp_path / target / "route.hip"
    flags = shlex.split(re.search(r"-O3.*", source.read_text())[0])
    device = f"-x hip --offload-arch={target} --cuda-device-only -nogpuinc -nogpulib -S -o -".split()

    def assembly(*more):
        return subprocess.check_output(["clang-22", *device, *flags, *more, source], text=True)

    plain = assembly()
    assert "v_div_fixup" in plain
    assert assembly("-fapprox-func") == plain
