"""Linking the generator's library."""

import re
import subprocess

import pytest


@pytest.mark.parametrize(("library", "flags"), [("libwavesmith-gen.so", "-D"), ("libwavesmith-gen.a", "-g")])
def test_the_library_shows_one_name_and_cannot_fork_exit_or_print(build_dir, library, flags):
    listing = subprocess.run(
        ["nm", flags, build_dir / "lib" / library], capture_output=True, text=True, check=True
    )
    symbols = re.findall(r" ([A-Za-z]) (\w+)", listing.stdout)
    assert [name for kind, name in symbols if kind not in "Uw"] == ["ws_generate"]
    needed = {name for kind, name in symbols if kind == "U"}
    assert "ws_bundle_open_memory" in needed
    assert not needed & {"fork", "system", "popen", "exit", "_exit", "stdout", "stderr", "open", "dlopen"}
    assert not [name for name in needed if name.startswith("lua")]


def test_the_manuals_program_runs_on_the_shared_library(build_dir, root, tmp_path):
    source = re.search(r"```c\n(.*?)```", (root / "docs/generator.md").read_text(), re.DOTALL)[1]
    flags = [
        f"-I{build_dir}/include",
        f"-L{build_dir}/lib",
        f"-Wl,-rpath,{build_dir}/lib",
        "-Wall",
        "-Werror",
    ]
    command = ["cc", "-xc", "-", *flags, "-lwavesmith-gen", "-lwavesmith", "-o", tmp_path / "engine"]
    subprocess.run(command, input=source, text=True, check=True)
    assert subprocess.check_output([tmp_path / "engine", "sim:gfx1151"], text=True) == "loaded\n"
