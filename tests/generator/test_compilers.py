"""The compilers that are libraries. hipRTC's fatal errors end its caller, so each kind of source meets it here."""

import ctypes.util
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from code_objects import MATRIX, read_bundle
from cref import FORMATS
from workspace import ROUTER

# A chip of each family, and two that only a portable source serves. hipRTC 6.3 lacks gfx950.
FAMILIES = ["gfx906", "gfx908", "gfx90a", "gfx942", "gfx1036", "gfx1151", "gfx1201"]
CHIPS = [*FAMILIES, "gfx900", "gfx1010"]
DTYPES = ["f32", "f16", "bf16", "fp8", "fp8_fnuz", "i8"]
ACTIVATIONS = ["swiglu", "geglu", "relu2", "swiglu_clamp", "swiglu_late_clamp", "swiglu_oai", "situ"]
ROUTERS = [
    'renormalize = { floor = 2^-14 }, numerics = "strata", logits_dtype = "f16", weights_dtype = "bf16"',
    'score = "sigmoid", select_bias = true, groups = { count = 4, keep = 2 }, logits_dtype = "bf16"',
    'score = "sqrt_softplus", select = "given", ids_dtype = "i64", weights_dtype = "f16"',
]
# A spec's tile leaves one kernel of each kind, where a plan has several that differ in size alone.
SMALL_TILE = "tile = { m = 16, n = 32 }"


def without_clang(rocm, folder):
    if Path("/opt/rocm/llvm/bin/clang").exists():
        pytest.skip("the clang in /opt/rocm cannot be hidden")
    (folder / "rocm").mkdir()
    (folder / "rocm/lib").symlink_to(next(rocm.resolve().glob("lib*/libhiprtc.so*")).parent)
    return {"PATH": "", "ROCM_PATH": str(folder / "rocm")}


def test_without_clang_build_uses_hiprtc(work, rocm):
    env = without_clang(rocm, work.folder)
    work.build(ROUTER, env=env)
    first = work.files()
    assert all(entry["vgprs"] and entry["code_bytes"] for entry in work.builds()["gfx1100"]["entries"])
    shutil.rmtree(work.cache)
    assert "1 compiled" in work.build(ROUTER, env=env).stdout
    assert work.files() == first

    assert "1 compiled" in work.build(ROUTER).stdout
    assert work.files()["gfx1100/r.hsaco"] != first["gfx1100/r.hsaco"]


@pytest.mark.parametrize("chip", ["gfx1030", "gfx1100", "gfx1201"])
def test_hiprtc_sums_a_wave_before_any_lane_is_switched_off(work, wavesmith, rocm, chip):
    """Only the lanes that store want the sum, and LLVM before 21 would sink its last move into their branch."""
    spec = 'gemm "op" { n = 200, k = 384, dtype = "bf16" }'
    work.build(spec, "--bundle-only", target=chip, env=without_clang(rocm, work.folder))
    code = read_bundle(wavesmith, work.bundle)["op", chip].code("op_vector")
    moves, switches = code.matching("v_permlanex16"), code.matching(r"v_cmpx|\w+_saveexec|\w+ exec")
    assert moves[-1].offset < switches[0].offset


def test_hiprtc_keeps_every_sum_of_gfx908s_tile(work, wavesmith, rocm):
    """Where LLVM 18 and 19 lose the sums, all products go to the same registers."""
    spec = 'gemm "op" { n = 200, k = 328, dtype = "bf16" }'
    work.build(spec, "--bundle-only", target="gfx908", env=without_clang(rocm, work.folder))
    products = read_bundle(wavesmith, work.bundle)["op", "gfx908"].code("op_tiled").matching(MATRIX)
    assert len({product.operands.split(",")[0] for product in products}) >= 4 * 4  # a wave's fragments


def test_a_chip_that_hiprtc_does_not_know_is_named(work, rocm):
    if not any(rocm.glob("lib*/libhiprtc.so.6.[0-3].*")):
        pytest.skip("this hipRTC may know every target")
    done = work.build(ROUTER, target="gfx950", env=without_clang(rocm, work.folder), status=3)
    assert "gfx950" in done.stderr
    assert not work.bundle.exists()


@pytest.mark.parametrize(
    ("target", "library", "names"),
    [("gfx1100", "hiprtc", ["clang-22", "hipRTC"]), ("sm_90", "nvrtc", ["NVRTC"])],
)
def test_a_missing_compiler_is_named(work, target, library, names):
    if ctypes.util.find_library(library) or Path("/opt/rocm/llvm/bin/clang").exists():
        pytest.skip("this machine's compiler cannot be hidden")
    nothing = dict.fromkeys(["PATH", "ROCM_PATH", "CUDA_PATH", "LD_LIBRARY_PATH"], str(work.folder))
    message = work.build(ROUTER, target=target, env=nothing, status=3).stderr
    assert all(name in message for name in [*names, "--target jit"])
    assert not work.bundle.exists()


@pytest.fixture(scope="module")
def nvrtc(nvrtc_root):
    return {"CUDA_PATH": nvrtc_root}


def test_nvrtc_gives_a_cubin_whose_registers_outlast_a_rebuild(work, nvrtc):
    work.build(ROUTER, target="sm_90", env=nvrtc)
    first = work.files()
    assert first["sm_90/r.cubin"].startswith(b"\x7fELF")
    assert all(entry["vgprs"] and entry["occupancy"] for entry in work.builds()["sm_90"]["entries"])
    assert "0 compiled" in work.build(ROUTER, target="sm_90", env=nvrtc).stdout
    assert work.files() == first


@pytest.fixture
def jit(work, rocm, build_dir):
    """Loads kernels from a `--target jit` bundle on a mock card, which makes the real hipRTC compile them."""
    (work.folder / "libamdhip64.so.6").symlink_to(build_dir / "tests/mocks/driver.so")

    def load(chip, kernels):
        work.build(spec_of(kernels), target="jit")
        card = {"MOCK_DEVICES": chip, "LD_LIBRARY_PATH": str(work.folder), "ROCM_PATH": str(rocm)}
        card["WAVESMITH_CACHE"] = str(work.folder / "cache")
        command = [build_dir / "tests/runtime_load", work.bundle, "hip:0"]
        done = subprocess.run(
            command, env={**os.environ, **card}, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stdout + done.stderr
        origin = "family" if chip in FAMILIES else "portable"
        assert [line.split()[1] for line in done.stdout.splitlines()] == [origin] * len(kernels)

    return load


def spec_of(kernels):
    return "\n".join(f'{operation} "k{i}" {{ {fields} }}' for i, (operation, fields) in enumerate(kernels))


def router(turn):
    return "router", f"experts = 64, k = 2, {ROUTERS[turn % len(ROUTERS)]}"


def gemm(dtype, tile=""):
    out = {"i8": "i32", "f16": "f16", "bf16": "bf16"}.get(dtype, "f32")
    return "gemm", f'n = 64, k = 256, dtype = "{dtype}", out = "{out}", {tile}'


def layer(turn, extra=""):
    """Each turn gives two more formats a place in `up` or `down`, and takes the next activation."""
    up, down = (FORMATS[(2 * turn + i) % len(FORMATS)] for i in range(2))
    activation = ACTIVATIONS[turn % len(ACTIVATIONS)]
    limit = "limit = 7," if activation.startswith("swiglu_") else ""
    gate = "" if activation == "relu2" else f'gate = "{up}",'
    return (
        f'hidden = 256, intermediate = 256, activation = "{activation}", {limit} dtype = "{DTYPES[turn % 3]}",'
        f' formats = {{ {gate} up = "{up}", down = "{down}" }}, {extra}'
    )


@pytest.mark.parametrize("chip", CHIPS)
def test_hiprtc_compiles_every_operation_for_every_family(jit, chip):
    """The types take turns. Each meets every chip in the long test below."""
    turn = CHIPS.index(chip)
    kernels = [router(turn), *(gemm(dtype, SMALL_TILE) for dtype in DTYPES[turn % 3 :: 3])]
    jit(chip, [*kernels, ("moe", layer(turn, f"router = {{ experts = 8, k = 2 }}, {SMALL_TILE}"))])


def all_in(weights):
    return f'formats = {{ gate = "{weights}", up = "{weights}", down = "{weights}" }}'


# Qwen3-30B-A3B's sizes and no `tile`, which give the kernels that users get.
REAL_SIZES = "hidden = 2048, intermediate = 768"
REAL = {
    "router": "experts = 128, k = 8, renormalize = true",
    "gemm": 'n = 4096, k = 2048, dtype = "bf16"',
    "experts": f"{REAL_SIZES}, experts = 128, k = 8, {all_in('bf16')}",
    "moe": f"{REAL_SIZES}, router = {{ experts = 128, k = 8 }}, {all_in('q4_k')}",
}


def quick_for(quick, values):
    return [value if value in quick else pytest.param(value, marks=pytest.mark.full) for value in values]


@pytest.mark.parametrize("chip", quick_for(["gfx942", "gfx1151"], CHIPS))
def test_hiprtc_compiles_the_default_tiles(jit, chip):
    jit(chip, [(operation, REAL[operation]) for operation in ["gemm", "moe"]])


@pytest.mark.parametrize("target", quick_for(["sm_90"], ["sm_80", "sm_90"]))
def test_nvrtc_compiles_every_operation(work, nvrtc, target):
    work.build(spec_of(REAL.items()), "--bundle-only", "-j1", target=target, env=nvrtc)
    assert [kernel["operation"] for kernel in work.kernels().values()] == list(REAL)
    for name in work.kernels():
        entries = work.builds(name)[target]["entries"]
        assert entries
        assert all(entry["vgprs"] and entry["code_bytes"] for entry in entries)


@pytest.mark.full
@pytest.mark.parametrize("chip", CHIPS)
def test_hiprtc_compiles_every_format_and_field_for_every_family(jit, chip):
    fields = 'biases = true, expert_scale = true, apply_weights = "input", shared = { intermediate = 256, gated = true }'
    kernels = [*map(router, range(len(ROUTERS))), *map(gemm, DTYPES)]
    kernels += [
        ("experts", layer(turn, f"experts = 8, k = 2, {SMALL_TILE}")) for turn in range(-(-len(FORMATS) // 2))
    ]
    jit(
        chip, [*kernels, ("moe", layer(5, f"router = {{ experts = 8, k = 2, logit_bias = true }}, {fields}"))]
    )
