"""Each format compiles at a real model's sizes, and on AMD stays in registers."""

import cref
import pytest
from code_objects import read_bundle

pytestmark = pytest.mark.full

CHIPS = ["gfx906", "gfx1030", "gfx1100", "gfx1201", "gfx942"]
SPECS = {
    "experts": 'experts = 128, k = 8, hidden = 2048, intermediate = 768, formats = {{ gate = "{0}", up = "{0}", down = "{0}" }}',
    "gemm": 'n = 4096, k = 4096, format = "{0}"',
}


@pytest.fixture(params=cref.FORMATS)
def name(request):
    return request.param


@pytest.fixture(params=SPECS)
def spec(request, name, tmp_path):
    fields = SPECS[request.param].format(name) + ", zeros = true" * (name == "int4_packed")
    (tmp_path / "spec.lua").write_text(f'{request.param} "op" {{ {fields} }}')
    return tmp_path / "spec.lua"


@pytest.mark.parametrize("chip", CHIPS)
def test_nothing_spills(wavesmith, spec, chip):
    wavesmith("build", spec, "-o", spec.parent, "--target", chip, "--bundle-only")
    read_bundle(wavesmith, spec.with_suffix(".wsb"))["op", chip].assert_sound()


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize("option", ["batch_invariant = true", 'addressing = "table"'])
@pytest.mark.parametrize("name", ["q4_k", "q6_k", "q8_0", "iq2_xxs", "int4_packed"])
def test_no_option_makes_it_spill(wavesmith, tmp_path, name, option, chip):
    (tmp_path / "spec.lua").write_text(f'experts "op" {{ {SPECS["experts"].format(name)}, {option} }}')
    test_nothing_spills(wavesmith, tmp_path / "spec.lua", chip)


def test_nvrtc_compiles_it(wavesmith, spec, nvrtc_root):
    wavesmith(
        "build", spec, "-o", spec.parent, "--target", "sm_90", "--bundle-only", env={"CUDA_PATH": nvrtc_root}
    )
    entries = read_bundle(wavesmith, spec.with_suffix(".wsb"))["op", "sm_90"].entries.values()
    assert entries
    # NVIDIA's kernels cap their registers, and may spill a few. A stack with no spill is an array in memory.
    for entry in entries:
        assert entry["vgprs"], entry
        assert entry["private_bytes"] <= (128 if entry["spills"] else 0), entry
