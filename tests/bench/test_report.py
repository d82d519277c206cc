"""`wavesmith report`."""

import re

import pytest

pytestmark = pytest.mark.sanitize


def test_a_report_holds_the_tests_the_times_and_the_spec_but_no_folder(wavesmith, spec, tmp_path):
    path = spec(
        f'\ufeff-- ``` from {tmp_path}/my models/config.json\r\nrouter "route" {{ experts = 16, k = 2 }}'
    )
    path.with_suffix(".tuning.json").write_text('{"version": 1, "entries": []}')
    wavesmith("report", path, "--device", "sim:gfx1100", cwd=tmp_path)
    report = (tmp_path / "model.report.md").read_text()
    assert "on no GPU" in report
    assert [line for line in report.splitlines() if line.startswith("## ")] == [
        "## Instructions: as in sim",
        "## Tests: passed",
        "## Times",
        "## Spec",
        "## Tuning",
    ]
    assert " passed, 0 failed" in report
    assert "\n    -- ``` from .../config.json\n    router" in report
    assert tmp_path.name not in report
    assert "my models" not in report


def test_a_failure_goes_into_the_report(card, spec, tmp_path):
    done = card("fault", "report", spec(), "-o", "out.md", status=1)
    report = (tmp_path / "out.md").read_text()
    assert "the tests FAILED, and the timing FAILED" in done.stdout
    assert "| device | hip:0, Mock Radeon 0 |" in report
    assert "## Tests: FAILED" in report
    assert "## Times: FAILED" in report
    assert "on no GPU" not in report


def test_a_report_that_cannot_be_written_is_printed(wavesmith, spec):
    path = spec()
    done = wavesmith("report", path, "--device", "sim:gfx1100", "-o", path / "out.md", status=4)
    assert "## Tests: passed" in done.stdout


def test_a_report_does_not_replace_its_spec(card, spec):
    path = spec()
    before = path.read_text()
    assert "would replace" in card("1", "report", path, "-o", "my models/model.lua", status=2).stderr
    assert path.read_text() == before


def test_a_report_replaces_only_an_earlier_report(card, spec, tmp_path):
    path, other = spec(), tmp_path / "m.tuning.json"
    other.write_text('{"version": 1, "entries": []}')
    assert "m.tuning.json" in card("1", "report", path, "-o", other, status=2).stderr
    assert other.read_text() == '{"version": 1, "entries": []}'
    other.write_text("# Wavesmith report: an earlier one\n")
    card("fault", "report", path, "-o", other, status=1)
    assert "## Spec" in other.read_text()


CODE = r"""local total, parts = 64, 2
local k, note = total/parts // 16, "one\ntwo 4096/128 GB/s" -- 32 // 2, and a / b
router "route" { experts = 32 // 2, k = k//1 }"""
PATHS = {
    "-- ../someone/x": "-- .../x",
    "--{/home/someone/x} (someone/y.gguf)": "--{.../x} (.../y.gguf)",
    r"-- C:\Users\someone else\x": "-- .../x",
    r'local a = "C:\\Users\\someone\\x"': 'local a = ".../x"',
    "local b = [=[/data/models]] ~someone/x]=]": "local b = [=[.../models]] .../x]=]",
    "--[[ from\n/home/someone ]] local c = 8 / 2": "--[[ from\n    ...]] local c = 8 / 2",
    "-- file:///mnt/someone/x": "-- file:.../x",
}


def test_a_report_keeps_the_specs_code_and_none_of_its_paths(card, spec, tmp_path):
    card("fault", "report", spec("\n".join([*PATHS, CODE])), "-o", "out.md", status=1)
    quoted = (tmp_path / "out.md").read_text().partition("## Spec\n\n")[2]
    assert quoted == "".join(f"    {line}\n" for line in [*PATHS.values(), *CODE.splitlines()])


def test_an_instruction_that_differs_is_named_with_a_way_round_it(card, spec, tmp_path, rocm):
    """The mock card runs nothing, so all its results differ."""
    card("7", "report", spec(), "--tokens", "1", "-o", "out.md", status=1)
    report = (tmp_path / "out.md").read_text()
    assert "FAIL wmma_f32_16x16x16_f16_w32: lane 0 has 0x3c3c3c3c in word 0" in report
    assert "`portable`" in report.partition("## Until it is fixed")[2]
    assert "modelled times are for the Radeon RX 7900 XTX" in report
    measured, modelled = re.search(r"route +1 +(\S+) +(\S+)", report).groups()
    assert float(measured) == 7
    assert 3.9 < float(modelled) < 10


def test_every_lane_move_and_matrix_instruction_of_the_prelude_has_a_probe(root):
    def names(folder):
        text = "".join(path.read_text() for path in folder.rglob("*.*"))
        return set(
            re.findall(
                r"(?<=amdgcn_)(?:ds_|read|perm|s?u?dot|fdot|\w+_dpp|cvt_\w+fp8)\w*|[mw][fm]ma_[fi]32_\w+",
                text,
            )
        )

    used = names(root / "templates/prelude")
    assert len(used) > 20
    assert used <= names(root / "templates/probes")


@pytest.mark.full
@pytest.mark.parametrize("chip", ["gfx906", "gfx908", "gfx90a", "gfx942", "gfx1030", "gfx1201"])
def test_the_probes_compile_for_each_family_and_run_in_sim(card, spec, tmp_path, rocm, chip):
    card("7", "report", spec(), "--tokens", "1", "-o", "out.md", chip=chip, status=1)
    assert len(re.findall(r"FAIL \w+: lane 0 has", (tmp_path / "out.md").read_text())) > 11


@pytest.mark.full
def test_without_a_spec_it_reports_on_every_kind_of_kernel(card, tmp_path):
    card("fault", "report", status=None)
    report = (tmp_path / "wavesmith.report.md").read_text()
    times = report.partition("## Times")[2].partition("## Until")[0]
    assert all(
        f"{kernel}: " in times for kernel in ("route", "dense", "layer", "small_floats", "grid_and_plain")
    )
    assert "modelled" in times
    assert "/tmp" not in report
