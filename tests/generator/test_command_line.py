"""Help, usage errors, progress and `inspect`."""

import os
import pty
import re
import subprocess

import pytest
from workspace import ROUTER

pytestmark = pytest.mark.sanitize

COMMANDS = ["build", "test", "run", "inspect", "import", "bench", "tune", "report", "devices"]


def test_help_lists_every_command(wavesmith):
    listing = wavesmith("--help").stdout
    assert re.findall(r"^  (\w+) ", listing, re.MULTILINE) == COMMANDS
    assert wavesmith("help").stdout == wavesmith(status=2).stderr == listing
    assert wavesmith("help", "--help").stdout == listing
    assert "unknown command 'biuld'" in wavesmith("biuld", status=2).stderr
    assert re.fullmatch(r"wavesmith \d+\.\d+\.\d+\n", wavesmith("--version").stdout)


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help_and_the_manual_has_its_options(wavesmith, root, command):
    text = wavesmith(command, "--help").stdout
    assert text.startswith(f"usage: wavesmith {command}")
    assert wavesmith("help", command).stdout == wavesmith(command, "-h").stdout == text
    assert "unknown option '--nonsense'" in wavesmith(command, "--nonsense", status=2).stderr

    section = (root / "docs/cli.md").read_text().split(f"## `{command}`\n")[1].split("\n## ")[0]
    options = set(re.findall(r"^  (?:-\w,|   ) (--[\w-]+)", text, re.MULTILINE))
    assert set(re.findall(r"^\| `(?:-\w`, `)?(--[\w-]+)", section, re.MULTILINE)) == options - {"--help"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("-o out", "an argument is missing"),
        ("model.lua", "-o DIR is missing"),
        ("model.lua -o", "-o needs a value"),
        ("model.lua other.lua -o out", "unexpected argument 'other.lua'"),
        ("model.lua -o out -j 0", "-j takes a whole number from 1 to 1024, not '0'"),
        ("model.lua -o out -x", "unknown option '-x'"),
        ("model.lua -o out --target gfx1100,sm90", 'unknown target "sm90"; did you mean "sm_90"?'),
        ("model.lua -o out --target gfx942:sramecc+:xnack-", 'write "gfx942"'),
        ("model.lua -o out --target gfx1010", 'portable sources, so for that one write "jit"'),
        ("model.lua -o out -t gfx1100 --target gfx942", "--target is given twice"),
        ("config.json -o out", "`wavesmith import` makes one"),
        ("model.GGUF -o out", "`wavesmith import` makes one"),
        ("model.wsb -o out", "name the spec"),
        ("model.lua -o out --target ,", "names no target"),
        ("model.lua -o out --choose waves=2", "--choose takes NAME.KEY=N"),
    ],
)
def test_a_usage_error(work, arguments, cause):
    work.spec.write_text(ROUTER)
    done = work.wavesmith("build", *arguments.split(), cwd=work.folder, status=2)
    assert cause in done.stderr
    assert not done.stdout
    assert not work.out.exists()


def test_progress_is_drawn_on_a_terminal_alone(work, build_dir):
    assert not work.build(ROUTER).stderr
    reader, terminal = pty.openpty()
    command = [build_dir / "wavesmith", "build", work.spec, "-o", work.out, "--target", "gfx942"]
    subprocess.run(command, stderr=terminal, stdout=subprocess.DEVNULL, check=True)
    os.close(terminal)
    with open(reader, "rb", buffering=0) as drawn:
        assert b"] 0/1 compiling" in drawn.read(4096)


def test_output_that_cannot_be_written_is_a_failure(work, build_dir):
    work.generate(ROUTER)
    with open("/dev/full", "w") as full:
        command = [build_dir / "wavesmith", "inspect", work.bundle]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert done.returncode == 4
    assert "cannot write the output" in done.stderr


def test_inspect_agrees_with_the_compiler(work):
    work.build(ROUTER, target="gfx942")
    build, listing = work.builds()["gfx942"], work.wavesmith("inspect", work.bundle).stdout
    code = work.out / "gfx942/r.hsaco"
    assert build["object_bytes"] == code.stat().st_size
    notes = subprocess.run(
        ["llvm-readelf-22", "--notes", code], capture_output=True, text=True, check=True
    ).stdout

    def noted(key):
        return re.findall(rf"^    \.{key}: +(\w+)", notes, re.MULTILINE)

    shown = [(entry["symbol"], str(entry["vgprs"]), str(entry["sgprs"])) for entry in build["entries"]]
    assert sorted(shown) == sorted(zip(noted("name"), noted("vgpr_count"), noted("sgpr_count"), strict=True))
    for entry in build["entries"]:
        assert re.search(rf"{entry['symbol']} +{entry['block']} +{entry['vgprs']} ", listing)
    assert all(re.search(rf"{v['name']} +{v['min_tokens']}\b", listing) for v in build["variants"])


def test_inspect_refuses_what_is_no_bundle(work):
    work.spec.write_text(ROUTER)
    assert str(work.spec) in work.wavesmith("inspect", work.spec, status=2).stderr
