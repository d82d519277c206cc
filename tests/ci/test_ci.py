"""What CI adds to pytest: its count of the results, and its rotation of the long tests."""

import os
import subprocess
import sys
from xml.etree import ElementTree

import pytest

MANY = "import pytest\n@pytest.mark.parametrize('n', range(30))\ndef test_one(n): pass\n"


@pytest.fixture
def run_pytest(root, tmp_path):
    def run(text, *flags):
        (tmp_path / "test_it.py").write_text(text)
        command = [sys.executable, "-m", "pytest", "--junitxml", "report.xml", *flags]
        env = os.environ | {"PYTHONPATH": str(root / "tests")}
        subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, check=True)
        return tmp_path / "report.xml"

    return run


@pytest.mark.parametrize(
    ("reason", "ci", "status", "line"),
    [
        ("no GPU", "true", 0, "1 passed, 0 failed, 1 skipped"),
        ("no clang", "", 1, "1 passed, 1 failed, 0 skipped"),
        ("no hipRTC under /x", "", 0, "1 passed, 0 failed, 1 skipped"),
        ("no hipRTC under /x", "true", 1, "1 passed, 1 failed, 0 skipped"),
    ],
)
def test_a_skip_for_a_missing_tool_fails_the_run(run_pytest, root, reason, ci, status, line):
    report = run_pytest(f"import pytest\ndef test_a(): pass\ndef test_b(): pytest.skip({reason!r})\n")
    command = [sys.executable, root / "scripts/count_tests.py", report]
    done = subprocess.run(command, env=os.environ | {"CI": ci}, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout.strip()) == (status, line)
    assert ("test_b" in done.stderr) == bool(status)


def test_each_commit_has_its_own_order_and_the_time_cuts_it_short(run_pytest):
    def names(commit, seconds):
        report = run_pytest(MANY, "-p", "rotation", "--rotation", commit, "--rotation-seconds", seconds)
        return [case.get("name") for case in ElementTree.parse(report).iter("testcase")]

    first, second = names("a", "1000"), names("b", "1000")
    assert first != second
    assert sorted(first) == sorted(second) == sorted(f"test_one[{n}]" for n in range(30))
    assert names("a", "0") == first[:1]
