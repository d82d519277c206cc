"""`build --like CHIP`."""

import functools
import json

import pytest
from workspace import Workspace

GEMM = 'gemm "r" { n = 4096, k = 2048, dtype = "f16" }'


@pytest.mark.parametrize(
    ("chip", "cause"),
    [
        ("gfx110", 'unknown chip "gfx110"; did you mean "gfx1100"?'),
        ("sm_90", '"sm_90" is no AMD chip'),
        ("portable64", '"portable64" is no AMD chip'),
    ],
)
def test_only_a_known_amd_chip_is_taken(work, chip, cause):
    assert work.build(GEMM, "--like", chip, status=2).stderr.startswith(f"--like: {cause}")
    assert not work.out.exists()


def test_the_target_keeps_its_name_and_wave_and_the_portable_sources_stay(work):
    work.generate(GEMM, target="sm_90")
    own = work.files()
    work.generate(GEMM, "--like", "gfx942", target="sm_90")
    like = work.files()
    assert like.keys() == own.keys()
    assert like["sm_90/r.hip"] != own["sm_90/r.hip"]
    assert all(like[name] == own[name] for name in own if name.startswith("portable"))
    assert work.builds()["sm_90"]["wave"] == 32


def test_the_chips_tuning_applies_in_place_of_the_targets(wavesmith, tmp_path):
    work = Workspace(functools.partial(wavesmith, program="tests/wavesmith-extended"), tmp_path)
    entries = [
        {"kernel": "r", "target": target, "choices": {"batch": {"rows": 2, "waves": waves}}}
        for target, waves in [("sm_90", 2), ("gfx942", 8)]
    ]
    (tmp_path / "model.tuning.json").write_text(json.dumps({"version": 1, "entries": entries}))
    for flags, waves in [([], 2), (["--like", "gfx942"], 8), (["--like", "gfx1100"], 1)]:
        work.generate('idle "r" {}', "--bundle-only", *flags, target="sm_90")
        assert work.builds()["sm_90"]["entries"][0]["block"] == 32 * waves
