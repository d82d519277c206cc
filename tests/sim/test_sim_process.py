"""The simulator inside a C program, which in the second pass has ASan and UBSan."""

import subprocess
from pathlib import Path

import pytest

SOURCE = Path(__file__).with_name("faults.hip").read_text()
pytestmark = pytest.mark.sanitize


@pytest.fixture
def run(build_dir):
    def run(*arguments):
        command = [build_dir / "tests/sim_run", build_dir / "lib/libwavesmith_sim.so", SOURCE]
        return subprocess.run([*command, *map(str, arguments)], capture_output=True, text=True, check=False)

    return run


def test_a_launch_after_a_stopped_one_is_clean(run):
    done = run("move_below", 128, 0, 64, 70, 128)
    assert (done.returncode, done.stderr) == (0, "")
    before, stopped, after = done.stdout.splitlines()
    assert before == after == "0"
    assert "lanes missing" in stopped


@pytest.mark.parametrize(
    ("kernel", "last", "message"),
    [("store_at", 127, "store out of bounds"), ("store_in_lds", 24, "LDS overrun")],
)
def test_a_store_one_past_the_end_is_caught(run, build_dir, kernel, last, message):
    done = run(kernel, 1, 100, last, last + 1)
    assert done.stdout.startswith("-1\n")
    if b"__asan_init" in (build_dir / "tests/sim_run").read_bytes():
        assert "WRITE of size 4" in done.stderr
        assert "kernel.hip:" in done.stderr
    else:
        assert message in done.stdout
