"""The vendors' own libraries. hipRTC and NVRTC need no GPU, so they compile for the mock driver."""

import re
from pathlib import Path

import pytest
import records
from rig import symbols, tool

ROUTER = 'router "route" { experts = 40, k = 3 }\n'
EACH_OPERATION = """
router "route" { experts = 40, k = 3, select_bias = true }
gemm "project" { n = 32, k = 64, dtype = "bf16" }
moe "layer" {
  hidden = 128, intermediate = 128, router = { experts = 4, k = 2 },
  formats = { gate = "q8_0", up = "fp8_block", down = "f16" },
}
"""
CACHE_HEADER_BYTES = 32


@pytest.fixture(scope="module")
def jit_bundle(wavesmith, tmp_path_factory):
    built = {}

    def build(spec):
        if spec not in built:
            folder = built[spec] = tmp_path_factory.mktemp("jit")
            (folder / "spec.lua").write_text(spec)
            wavesmith("build", folder / "spec.lua", "-o", folder, "--target", "jit")
        return built[spec] / "spec.wsb"

    return build


def load(rig, bundle, device="hip:0", status=0):
    return rig.call(bundle, device, program="tests/runtime_load", status=status)


def use_hiprtc(rig, rocm, chip):
    rig.install("hip", devices=chip)
    rig.set(ROCM_PATH=rocm, AMD_COMGR_CACHE=0)


def test_the_real_hip_runtime_finds_no_device(rig, rocm):
    if Path("/dev/kfd").exists():
        pytest.skip("this machine has AMD's driver")
    rig.set(ROCM_PATH=rocm)
    rig.ship("gfx1100")
    assert "libamdhip64.so) finds no device" in rig.call("devices")
    assert rig.axpy("--device", "hip:0", status=3).endswith("libamdhip64.so) finds no device\n")


def mocked(build_dir, prefix):
    names = set().union(
        *(symbols("-D", "--defined-only", mock) for mock in build_dir.glob("tests/mocks/*.so"))
    )
    return {name for name in names if re.match(prefix, name)}


def test_rocm_has_every_call_of_the_mocks(build_dir, rocm):
    for prefix, library in [("hip[A-Z]", "amdhip64"), ("hiprtc", "hiprtc"), ("amd_comgr", "amd_comgr")]:
        real = symbols("-D", "--defined-only", next(rocm.glob(f"lib*/lib{library}.so*")))
        assert set() < mocked(build_dir, prefix) <= real


@pytest.mark.full
@pytest.mark.download
def test_the_least_rocm_starts_and_has_every_call(rig, root, build_dir):
    """Its hipRTC is left out: conda-forge's build of it aborts on any program."""
    least = root / ".tools/rocm-6.0"
    if not (least / "lib/libamdhip64.so.6").exists():
        channel = ["--override-channels", "--channel", "conda-forge"]
        tool("micromamba", "create", "--yes", "--prefix", least, *channel, "hip-runtime-amd=6.0.2")
    test_rocm_has_every_call_of_the_mocks(build_dir, least)
    test_the_real_hip_runtime_finds_no_device(rig, least)


def test_cuda_has_every_call_of_the_mocks(build_dir, cuda):
    for prefix, library in [("cu[A-Z]", "stubs/libcuda.so"), ("nvrtc", "libnvrtc.so")]:
        assert set() < mocked(build_dir, prefix) <= symbols("-D", "--defined-only", cuda / "lib64" / library)


def compiled_kernels(rig):
    """Each kernel's part of the notes in the cached objects, by symbol."""
    found = {}
    for entry in rig.cache.iterdir():
        (rig.folder / "object").write_bytes(entry.read_bytes()[CACHE_HEADER_BYTES:])
        notes = tool("llvm-readelf-22", "--notes", rig.folder / "object")
        for kernel in re.split(r"^  - (?=\.)", notes, flags=re.MULTILINE)[1:]:
            found[re.search(r"\.symbol: +'?(\w+)\.kd", kernel)[1]] = kernel
    return found


def numbers(kernel, key):
    return [int(value) for value in re.findall(rf"\.{key}: +(\d+)", kernel)]


@pytest.mark.parametrize(
    ("chip", "expected"),
    [pytest.param("gfx942", "family", marks=pytest.mark.full), ("gfx1200", "family"), ("gfx90c", "portable")],
)
def test_hiprtc_makes_the_kernels_that_the_plans_expect(rig, rocm, jit_bundle, chip, expected):
    """HIP reads as many arguments as the object's notes name, and holds a block to the bound in them."""
    use_hiprtc(rig, rocm, chip)
    bundle = jit_bundle(EACH_OPERATION)
    loads = [line.split() for line in load(rig, bundle).splitlines()]
    ((origin, target),) = {(origin, target) for _, origin, target in loads}
    assert origin == expected

    kernels = compiled_kernels(rig)
    steps = list(records.steps_for(bundle.read_bytes(), target))
    assert len(steps) > len(loads)
    for step in steps:
        kernel = kernels[step.symbol]
        assert numbers(kernel, "size") == step.arg_bytes, step.symbol
        assert numbers(kernel, "wavefront_size") == [step.wave] == [64 if chip.startswith("gfx9") else 32]
        assert step.block <= numbers(kernel, "max_flat_workgroup_size")[0]
        assert step.dynamic_lds + numbers(kernel, "group_segment_fixed_size")[0] <= 65536


def test_hiprtc_gives_the_same_bytes_each_time_and_the_cache_serves_them(rig, rocm, jit_bundle):
    use_hiprtc(rig, rocm, "gfx942:sramecc+:xnack-")
    assert load(rig, jit_bundle(ROUTER)) == "route family gfx942\n"
    (entry,) = rig.cache.iterdir()
    whole = entry.read_bytes()
    entry.write_bytes(whole[: len(whole) // 2])
    assert load(rig, jit_bundle(ROUTER)) == "route family gfx942\n"
    assert entry.read_bytes() == whole
    assert load(rig, jit_bundle(ROUTER)) == "route family gfx942 cached\n"


@pytest.mark.parametrize("chip", ["gfx1999", "gfx11-generic"])
def test_a_chip_that_would_crash_hiprtc_is_named(rig, rocm, chip):
    use_hiprtc(rig, rocm, chip)
    rig.ship("gfx1100")
    assert f"does not know the chip {chip}" in rig.axpy(status=3)


def test_hiprtc_shows_why_it_refuses_a_source(rig, rocm):
    use_hiprtc(rig, rocm, "gfx1100")
    rig.ship()  # whose sources are not HIP
    assert re.search(
        r"failed for gfx1100 \(error 6\).*kernel\.hip:1:\d+: error", rig.axpy(status=4), re.DOTALL
    )


def test_hiprtc_without_a_temporary_folder(rig, rocm, jit_bundle):
    use_hiprtc(rig, rocm, "gfx1100")
    rig.set(TMPDIR=rig.x / "below a file")
    assert "TMPDIR" in load(rig, jit_bundle(ROUTER), status=4)


def test_hiprtc_with_a_broken_back_end(rig, rocm, jit_bundle):
    use_hiprtc(rig, rocm, "gfx1100")
    for source in rocm.glob("lib*/libhiprtc*.so*"):
        (rig.lib / source.name).symlink_to(source)
    for source in rocm.glob("lib*/libamd_comgr.so*"):
        (rig.lib / source.name).write_text("not a library")
    assert "libamd_comgr.so" in load(rig, jit_bundle(ROUTER), status=3)


@pytest.mark.parametrize(("chip", "origin"), [("sm_90", "family"), ("sm_89", "portable")])
def test_nvrtc_takes_the_same_path(rig, nvrtc_root, jit_bundle, chip, origin):
    rig.install("cuda", devices=chip)
    rig.set(CUDA_PATH=nvrtc_root)
    first = load(rig, jit_bundle(ROUTER), "cuda:0")
    assert first.split()[1] == origin
    assert load(rig, jit_bundle(ROUTER), "cuda:0") == first.replace("\n", " cached\n")
    rig.set(MOCK_DEVICES="sm_999")
    assert "does not know the chip sm_999" in load(rig, jit_bundle(ROUTER), "cuda:0", status=3)
