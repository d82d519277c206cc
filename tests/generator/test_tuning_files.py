"""Tuning files, as `build` reads them. version1.tuning.json stands for what users keep: never edit it."""

import functools
import json
from pathlib import Path

import pytest
from workspace import Workspace

pytestmark = pytest.mark.sanitize

STORED = (Path(__file__).parent / "version1.tuning.json").read_text()
CHOICE = "batch.rows=4,batch.waves=2"
IDLE = 'idle "r" {}'


@pytest.fixture
def work(wavesmith, tmp_path):
    return Workspace(functools.partial(wavesmith, program="tests/wavesmith-extended"), tmp_path)


def save(work, text):
    path = work.folder / "model.tuning.json"
    path.write_bytes(text.encode())
    return path


def test_a_version_1_file_beside_the_spec_sets_each_targets_tiles(work):
    path = save(work, STORED)
    done = work.build(IDLE, "--bundle-only", target="gfx1100,gfx942")
    assert done.stderr == f"Using the tuning in {path}\n"
    for target, block in [("gfx1100", 2 * 32), ("gfx942", 8 * 64)]:
        assert block in [entry["block"] for entry in work.builds()[target]["entries"]]


@pytest.mark.parametrize(
    "text",
    [STORED, "\ufeff" + STORED.replace("\n", "\r\n"), json.dumps(json.loads(STORED.replace(": 4", ": 4.0")))],
    ids=["clean", "Windows", "one line"],
)
def test_a_named_file_equals_the_same_choice_on_the_command_line(work, text):
    untuned, chosen = (
        work.generate(IDLE, "--bundle-only"),
        work.generate(IDLE, "--bundle-only", "--choose", CHOICE),
    )
    path = save(work, text).rename(work.folder / "my card.json")
    assert work.generate(IDLE, "--bundle-only", "--tuning", path) == chosen != untuned


@pytest.mark.parametrize(
    ("spec", "old", "new", "reason"),
    [
        (IDLE, '"r"', '"gone"', 'has no kernel "gone"'),
        (IDLE, "gfx1100", "GFX1100", 'no target "GFX1100"'),
        (IDLE, "batch", "gone", "does not offer gone"),
        (IDLE, '"waves": 2', '"waves": 0', "does not offer batch"),
        ('idle "r" { most_waves = 1 }', "", "", "no longer fit"),
    ],
)
def test_what_no_longer_applies_is_left_out_with_a_warning(work, spec, old, new, reason):
    untuned = work.generate(spec, "--bundle-only")
    path = save(work, STORED.replace(old, new))
    message = work.build(spec, "--bundle-only", "--sources-only").stderr
    assert f"{path}: warning: " in message
    assert reason in message
    assert work.bundle.read_bytes() == untuned


BAD_FILES = {
    "newer": (STORED.replace('"version": 1', '"version": 2, "more": 0'), "from a newer Wavesmith"),
    "empty": ("", ":1: not valid JSON"),
    "cut": (STORED[: STORED.index("gfx942")], ":13: not valid JSON"),
    "another kind": ('{"model_type": "qwen3_moe"}', "no tuning file"),
    "fraction": (STORED.replace(": 32", ": 2.5"), "entries[2].choices.batch.rows = 2.5 is not a whole"),
    "code as a number": (STORED.replace(": 4", ': "4); abort("'), "rows must be a number"),
    "unknown field": (STORED.replace("choices", "choice", 1), 'did you mean "choices"?'),
    "entry twice": (STORED.replace("gfx942", "gfx1100"), 'two entries for "r" on gfx1100'),
    "nested": ("[" * 1000, "nesting is above the limit"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_is_refused_whole(work, name):
    text, cause = BAD_FILES[name]
    path = save(work, text)
    message = work.build(IDLE, status=2).stderr
    assert message.startswith(f"{path}:")
    assert cause in message
    assert not work.out.exists()


def test_a_named_file_must_exist(work):
    assert "absent.json: cannot read" in work.build(IDLE, "--tuning", "absent.json", status=2).stderr
