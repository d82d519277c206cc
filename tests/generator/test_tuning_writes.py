"""Tuning files, as `tune` writes them while other runs do too."""

import json
import subprocess

import pytest

pytestmark = pytest.mark.sanitize

CHOICES = {"batch": {"rows": 4, "waves": 2}}


@pytest.fixture
def path(tmp_path):
    (tmp_path / "model.lua").write_text('router "r" { experts = 8, k = 2 }')
    return tmp_path / "model.tuning.json"


@pytest.fixture
def start(build_dir, path):
    """Starts a run, and waits until it has read the file."""

    def start_run():
        command = [build_dir / "tests/write_tuning", path.with_name("model.lua")]
        run = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        assert run.stdout.readline() == "ready\n"
        return run

    return start_run


def entry(target, choices=CHOICES):
    return {"kernel": "r", "target": target, "choices": choices}


def save(path, *entries):
    path.write_text(json.dumps({"version": 1, "entries": entries}))


def test_what_another_run_wrote_meanwhile_is_kept(start, path):
    save(path, entry("gfx906", {"old": {"a": 1}}), entry("gfx942", {"old": {"a": 1}}))
    path.chmod(0o600)
    run = start()
    theirs = [entry("gfx1100", {"new": {"a": 2}}), entry("gfx906", {"new": {"a": 3}})]
    save(path, *theirs, entry("gfx942", {"old": {"a": 1}}))
    run.communicate("r gfx942\n")
    assert run.returncode == 0
    assert json.loads(path.read_text()) == {"version": 1, "entries": [*theirs, entry("gfx942")]}
    assert path.stat().st_mode & 0o777 == 0o600


def test_an_entry_is_written_once(start, path):
    run = start()
    print("r gfx942", file=run.stdin, flush=True)
    assert run.stdout.readline() == "ready\n"
    newer = entry("gfx942", {"new": {"a": 2}})
    save(path, newer)
    run.communicate("r gfx906\n")
    assert json.loads(path.read_text())["entries"] == [entry("gfx906"), newer]


def test_runs_that_write_at_once_lose_nothing(start, path):
    runs = [start() for _ in range(4)]
    for number, run in enumerate(runs):
        print(*(f"k{number}_{i} gfx942" for i in range(20)), sep="\n", file=run.stdin, flush=True)
    for run in runs:
        run.communicate()
        assert run.returncode == 0
    assert len({item["kernel"] for item in json.loads(path.read_text())["entries"]}) == 80
    assert sorted(file.name for file in path.parent.iterdir()) == ["model.lua", "model.tuning.json"]


@pytest.mark.parametrize(
    "text", ["notes", "null", "[]", "{}", '{"model_type": "mixtral"}', '{"version": 2, "entries": []}']
)
def test_a_file_that_became_something_else_is_left_alone(start, path, text):
    run = start()
    path.write_text(text)
    assert run.communicate("r gfx942\n")[0].startswith(f"{path}:")
    assert run.returncode == 2
    assert path.read_text() == text
