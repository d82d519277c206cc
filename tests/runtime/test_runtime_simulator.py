"""How the runtime finds the simulator, and the simulator finds and runs clang."""

import ctypes.util
import shutil
import time

import numpy as np
import pytest

pytestmark = pytest.mark.sanitize


@pytest.fixture(scope="module")
def router(wavesmith, tmp_path_factory):
    folder = tmp_path_factory.mktemp("router")
    (folder / "spec.lua").write_text('router "route" { experts = 8, k = 2 }')
    wavesmith("build", folder / "spec.lua", "-o", folder, "--target", "jit")
    return folder / "spec.wsb"


def route(rig, router, **options):
    return rig.call("run", router, "route", "-d", "sim:gfx1100", "-o", rig.out, "logits=x.npy", **options)


def failing_clang(path, words):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\necho '{words}' >&2\nexit 1\n")
    path.chmod(0o755)
    return path


def test_a_program_finds_the_simulator_in_its_own_prefix(rig, router):
    if ctypes.util.find_library("wavesmith_sim"):
        pytest.skip("this machine has an installed simulator, which the loader finds from anywhere")
    for folder in ("moved/bin", "moved/lib"):
        (rig.folder / folder).mkdir(parents=True)
    program = shutil.copy(rig.build_dir / "wavesmith", rig.folder / "moved/bin")
    assert "WAVESMITH_SIM" in route(rig, router, program=program, status=3)
    shutil.copy(rig.build_dir / "lib/libwavesmith_sim.so", rig.folder / "moved/lib")
    route(rig, router, program=program)
    assert np.load(rig.out / "ids.npy").tolist() == [[7, 6]] * 5


def test_the_order_of_clangs(rig, router):
    rig.set(PATH=rig.folder / "bin", ROCM_PATH=rig.folder / "rocm")
    assert "WAVESMITH_CLANG" in route(rig, router, status=3)
    for place in ("rocm/core-7.9/lib/llvm", "rocm/core-7.10/lib/llvm", "rocm/llvm"):
        failing_clang(rig.folder / place / "bin/clang", f"this is {place}.")
        assert f"this is {place}." in route(rig, router, status=4)
    failing_clang(rig.folder / "bin/clang-22", "this is 22")
    assert "this is 22" in route(rig, router, status=4)
    rig.set(WAVESMITH_CLANG=failing_clang(rig.folder / "my clang", "this is mine"))
    assert "this is mine" in route(rig, router, status=4)


def test_a_compile_uses_no_file_that_an_interrupt_could_leave(rig, tmp_path):
    """The example has no handler of its own, as an engine may not."""
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    before = temporary.stat().st_mtime_ns
    time.sleep(0.01)
    rig.set(TMPDIR=temporary)
    rig.call(rig.build_dir / "examples/model.wsb", "sim:gfx1100", program="examples/route")
    assert temporary.stat().st_mtime_ns == before
