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
