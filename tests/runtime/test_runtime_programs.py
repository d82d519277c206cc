"""Runs the C tests and the fuzzers, and reads the libraries' symbol tables."""

import os
import re

import numpy as np
import pytest
from rig import X, symbols, tool

MACHINES = {"hip": ("hiprtc", "gfx942,gfx1100"), "cuda": ("nvrtc", "sm_80,sm_90")}
PROGRAMS = [
    pytest.param("tests/runtime_launch", marks=pytest.mark.sanitize),
    pytest.param("tests/runtime_signature", marks=pytest.mark.sanitize),
    pytest.param("tests/runtime_lifetime", marks=pytest.mark.sanitize),
    "tsan/tests/runtime_threads",
]


@pytest.mark.parametrize("backend", MACHINES)
@pytest.mark.parametrize("program", PROGRAMS)
def test_c_program(rig, program, backend):
    compiler, devices = MACHINES[backend]
    rig.install(compiler, devices=devices)
    # The program is linked against the mock in the driver's place, so the runtime has to share that copy.
    mocks = rig.build_dir / program.rsplit("/", 1)[0] / "mocks"
    for name in ("libamdhip64.so.6", "libcuda.so.1"):
        (rig.lib / name).symlink_to(mocks / "driver.so")
    rig.set(MOCK_LOG=None)
    for version in (1, 2) if program.endswith("launch") else (2,):
        rig.ship("gfx1100", "sm_90", version=version)
        assert "PASSED" in rig.call(rig.bundle, f"{backend}:1", program=program)


@pytest.mark.parametrize("reader", ["bundle", "npy"])
def test_fuzzer(rig, reader):
    corpus = rig.folder / "corpus"
    corpus.mkdir()
    if reader == "bundle":
        for i, targets in enumerate([["gfx1100"], ["+gfx1101"], ["+portable32"]]):
            rig.ship(*targets, portable=False, version=1 + i % 2)
            rig.bundle.rename(corpus / str(i))
    else:
        for i, array in enumerate([X, X.astype(">i2").reshape(5, 2, 4).T, X[:0], X[0, 0]]):
            np.save(corpus / str(i), array)
    seconds = os.environ.get("FUZZ_SECONDS")
    limits = [f"-max_total_time={seconds}"] if seconds else ["-seed=1", "-runs=30000"]
    output = rig.call(*limits, "-timeout=10", corpus, program=f"fuzz/tests/fuzz_{reader}")
    print(output.splitlines()[-1])
    assert re.search(r"^Done \d+ runs", output, re.MULTILINE)


def test_the_stripped_library_is_small_and_needs_only_libc(build_dir, tmp_path):
    stripped = tmp_path / "stripped.so"
    tool("strip", "-o", stripped, build_dir / "lib" / "libwavesmith.so")
    assert stripped.stat().st_size < 150_000
    dynamic = tool("readelf", "--dynamic", stripped)
    assert re.findall(r"\(NEEDED\).*\[(.*)\]", dynamic) == ["libc.so.6"]
    assert re.findall(r"\(SONAME\).*\[(.*)\]", dynamic) == ["libwavesmith.so.0"]


def test_only_the_header_is_exported_and_the_rest_is_prefixed(root, build_dir):
    declared = re.findall(
        r"^WS_API .*?(ws_\w+)\(", (root / "runtime" / "wavesmith.h").read_text(), re.MULTILINE
    )
    assert symbols("-D", "--defined-only", build_dir / "lib" / "libwavesmith.so") == set(declared)
    assert all(
        name.startswith("ws_")
        for name in symbols("-g", "--defined-only", build_dir / "lib" / "libwavesmith.a")
    )


def test_the_library_cannot_exit_print_or_lock(build_dir):
    needed = symbols("-D", "--undefined-only", build_dir / "lib" / "libwavesmith.so")
    assert "dlopen" in needed
    assert not [
        name
        for name in needed
        if re.search(r"exit|abort|assert|^_*v?f?printf|puts|std(out|err)|pthread|lock$", name)
    ]
