"""`wavesmith bench` and `wavesmith report`."""

import pytest

pytestmark = pytest.mark.sanitize

TWO_ROUTERS = 'router "first" { experts = 16, k = 2 } router "second" { experts = 8, k = 1 }'


def rows(done):
    return [line.split() for line in done.stdout.splitlines()[2:]]


def test_a_row_gives_the_time_of_one_call_and_its_rates(card, spec):
    done = card("0.25", "bench", spec('gemm "product" { n = 64, k = 256, dtype = "f16" }'), "--tokens", 1)
    assert "Mock Radeon 0 (gfx1100)" in done.stdout
    ((kernel, tokens, us, gigabytes, teraflops),) = rows(done)
    assert (kernel, tokens, us) == ("product", "1", "0.25")
    assert float(gigabytes) == pytest.approx((64 * 256 * 2 + 256 * 2 + 64 * 4) / 250, abs=0.05)
    assert float(teraflops) == pytest.approx(2 * 64 * 256 / 250e3, abs=0.005)


def test_a_kernel_that_faults_does_not_stop_the_others(card, spec):
    done = card("fault 700", "bench", spec(TWO_ROUTERS), "--tokens", "3,2000", status=4)
    assert done.stderr.startswith("first: ")
    assert [row[:3] for row in rows(done)] == [["second", "3", "700.00"], ["second", "2000", "700.00"]]


def test_the_simulator_says_that_it_is_no_measure(wavesmith, spec):
    done = wavesmith("bench", spec(), "--device", "sim:gfx1100", "--tokens", "1,5")
    assert "no measure of a GPU" in done.stdout
    assert [row[:2] for row in rows(done)] == [["route", "1"], ["route", "5"]]


@pytest.mark.parametrize("command", ["bench", "tune", "report"])
def test_a_missing_device_is_named(card, spec, command):
    assert "hip:3" in card("1", command, spec(), "--device", "hip:3", status=3).stderr


@pytest.mark.parametrize("command", ["bench", "tune", "report"])
def test_a_bad_spec_is_named(card, spec, command):
    assert "model.lua:1:" in card("1", command, spec('router "r" { experts = 2, k = 3 }'), status=2).stderr


@pytest.mark.parametrize(
    "tokens", ["", "0", "-1", "1,,2", "1,", "1.5", "16777217", "9" * 99, "1," * 64 + "1"]
)
def test_bad_token_counts_are_refused(card, spec, tokens):
    assert "--tokens" in card("1", "bench", spec(), "--tokens", tokens, status=2).stderr


def test_a_report_holds_the_tests_the_times_and_the_spec_but_no_folder(wavesmith, spec, tmp_path):
    path = spec(
        f'\ufeff-- ``` from {tmp_path}/my models/config.json\r\nrouter "route" {{ experts = 16, k = 2 }}'
    )
    path.with_suffix(".tuning.json").write_text('{"version": 1, "entries": []}')
    wavesmith("report", path, "--device", "sim:gfx1100", cwd=tmp_path)
    report = (tmp_path / "model.report.md").read_text()
    assert "on no GPU" in report
    assert [line for line in report.splitlines() if line.startswith("## ")] == [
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
