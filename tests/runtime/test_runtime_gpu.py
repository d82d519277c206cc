"""The two programs that are meant for a GPU: on the mock, and on this machine's GPU if it has one."""

import re

import pytest
import synthetic
from rig import tool

MACHINES = [("hip", "hiprtc", "gfx942,gfx1100"), ("cuda", "nvrtc", "sm_80,sm_90")]
SAME = "".join(f"{tokens} tokens: the same bits\n" for tokens in (1, 5, 67, 1000))


@pytest.fixture(params=MACHINES, ids=lambda machine: machine[0])
def operands(request, rig):
    driver, compiler, devices = request.param
    rig.install(driver, compiler, devices=devices)
    rig.set(MOCK_LOG=None, TMPDIR=rig.folder)
    rig.ship("gfx1100", "sm_90", constant=1)
    jit = rig.folder / "jit.wsb"
    jit.write_bytes(synthetic.bundle("+gfx1100", "+sm_90", constant=1))
    return rig.bundle, jit, f"{driver}:1"


@pytest.mark.sanitize
def test_the_benchmark_measures_each_route_and_leaves_nothing(rig, operands):
    before = set(rig.folder.iterdir())
    output = rig.call(*operands, program="bench/overhead")
    assert re.findall(r"\d (ms|ns), \w+ (\d+)$", output, re.MULTILINE) == [
        ("ms", "5"),
        ("ms", "2000"),
        ("ms", "5"),
        ("ns", "100"),
    ]
    built, _, device = operands
    assert "must have no code object" in rig.call(built, built, device, program="bench/overhead", status=1)
    assert set(rig.folder.iterdir()) == before


def test_the_comparison_notices_other_bits(rig, operands):
    assert rig.call(*operands, program="tests/runtime_same_bits") == SAME
    operands[1].write_bytes(synthetic.bundle("+gfx1100", "+sm_90", constant=2))
    output = rig.call(*operands, program="tests/runtime_same_bits", status=1)
    assert "differs from the JIT's graph" in output and "precompiled graph" not in output


@pytest.mark.parametrize("spec", ["router-qwen3-next", "demo"])
def test_on_a_gpu_the_jit_and_graphs_give_the_precompiled_bits(root, build_dir, wavesmith, tmp_path, spec):
    gpu = re.search(r"^(\w+:\d+) +(\w+)", wavesmith("devices").stdout, re.MULTILINE)
    if not gpu:
        pytest.skip("no GPU")
    device, chip = gpu.groups()
    for target in (chip, "jit"):
        wavesmith("build", root / "specs" / f"{spec}.lua", "-o", tmp_path / target, "--target", target)
    bundles = [tmp_path / target / f"{spec}.wsb" for target in (chip, "jit")]
    assert tool(build_dir / "tests" / "runtime_same_bits", *bundles, device) == SAME
