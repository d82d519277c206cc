"""Finding devices, and the load order."""

import ctypes.util

import pytest
import synthetic

pytestmark = pytest.mark.sanitize


def without(library):
    if ctypes.util.find_library(library):
        pytest.skip(f"the loader's path has lib{library}, which a test cannot hide")


def listed(rig):
    return [" ".join(line.split()) for line in rig.call("devices").splitlines()]


@pytest.mark.parametrize("runtime", ["hip", "hip7"])
def test_each_rocm_gives_the_right_name_and_wave(rig, runtime):
    rig.install(runtime, devices="gfx942:sramecc+:xnack-,gfx1201")
    lines = listed(rig)
    assert lines[0] == "hip:0 gfx942 wave64, 10 multiprocessors, Mock Radeon 0"
    assert lines[1] == "hip:1 gfx1201 wave32, 10 multiprocessors, Mock Radeon 1"


def test_an_older_rocm_is_told_the_least_version(rig):
    rig.install("hip5", devices="gfx1030")
    rig.ship("gfx1030")
    message = rig.axpy("--device", "hip:0", status=3)
    assert "libamdhip64.so.5 is too old" in message and "ROCm 6.0 or later" in message
    assert rig.events("load") == []


def test_cuda_devices_are_listed(rig):
    rig.install("cuda", devices="sm_90,sm_120")
    lines = listed(rig)
    assert "cuda:1 sm_120 wave32, 10 multiprocessors, Mock GeForce 1" in lines


@pytest.mark.parametrize("features", [":sramecc+:xnack-", ":sramecc+:xnack+"])
def test_features_do_not_hide_a_chip(rig, features):
    rig.install("hip", "hiprtc", devices="gfx942" + features)
    rig.ship("gfx942")
    assert "code object (gfx942)" in rig.axpy()
    assert rig.events("compile") == []


def test_an_igpu_does_not_get_the_cards_code(rig):
    rig.install("hip", "hiprtc", devices="gfx1036,gfx1201")
    rig.ship("gfx1201")
    assert "code object (gfx1201)" in rig.axpy("--device", "hip:1")
    assert "portable source (portable32, compiled)" in rig.axpy("--device", "hip:0")
    assert rig.events("load") == ["1 gfx1201", "0 gfx1036"]
    assert rig.events("launch") == ["1 axpy", "0 axpy"]


def test_without_hiprtc_the_error_names_the_chip_and_the_targets(rig):
    without("hiprtc")
    rig.install("hip", devices="gfx1036,gfx1201")
    rig.ship("gfx1201")
    rig.axpy("--device", "hip:1")
    message = rig.axpy("--device", "hip:0", status=3)
    assert all(word in message for word in ["gfx1036", "gfx1201", "hipRTC", "ROCM_PATH"])


ORDER = [
    ("gfx1101", ["+gfx1100", "gfx1101"], [], "code object (gfx1101)", None),
    ("gfx1101", ["gfx1100", "+gfx1101"], [], "family source (gfx1101,", "-DAMD=gfx1101"),
    ("gfx1101", ["gfx942", "gfx1100"], [], "family source (gfx1100,", "-DAMD=gfx1100"),
    ("gfx110", ["gfx1100"], [], "portable source (portable32,", "-DAMD=portable32"),
    ("gfx90c", ["gfx942"], [], "portable source (portable64,", "-DAMD=portable64"),
    ("gfx942", ["gfx942"], ["--portable"], "portable source (portable64,", "-DAMD=portable64"),
    ("sm_90", ["sm_80", "sm_90"], ["--no-jit"], "code object (sm_90)", None),
    ("sm_90", ["sm_80"], [], "family source (sm_80,", "-DNVIDIA=sm_80"),
    ("sm_120", ["sm_90"], [], "portable source (portable32,", "-DNVIDIA=portable32"),
]


@pytest.mark.parametrize(("chip", "targets", "options", "origin", "flag"), ORDER)
def test_load_order(rig, chip, targets, options, origin, flag):
    nvidia = chip.startswith("sm_")
    rig.install(*(["cuda", "nvrtc"] if nvidia else ["hip", "hiprtc"]), devices=chip)
    rig.ship(*targets)
    assert origin in rig.axpy("--device", "cuda:0" if nvidia else "hip:0", *options)
    compiles = [line.split() for line in rig.events("compile")]
    assert len(compiles) == (1 if flag else 0)
    for words in compiles:
        assert words[0] == ("-arch=" if nvidia else "--offload-arch=") + chip
        assert flag in words


def test_the_jit_can_be_turned_off(rig):
    rig.install("hip", "hiprtc", devices="gfx1101")
    rig.ship("gfx1100")
    assert "JIT is off" in rig.axpy("--no-jit", status=3)
    assert rig.events("compile") == []


def test_a_bundle_with_nothing_for_the_chip(rig):
    rig.install("hip", "hiprtc", devices="gfx942")
    rig.ship("gfx1100", portable=False)
    message = rig.axpy(status=3)
    assert "gfx942" in message and "gfx1100" in message


@pytest.mark.parametrize("chip", ["gfx1999", "gfx11-generic"])
def test_a_chip_that_hiprtc_does_not_know_is_never_passed_to_it(rig, chip):
    rig.install("hip", "hiprtc", devices=chip)
    rig.ship("gfx1100")
    assert f"does not know the chip {chip}" in rig.axpy(status=3)


def test_a_failed_compile_shows_the_log_and_caches_nothing(rig):
    rig.install("hip", "hiprtc", devices="gfx1100")
    rig.ship(extra_source="#error as asked")
    assert rig.axpy(status=4).rstrip().endswith("kernel.hip:1:2: error: as asked")
    assert not list(rig.cache.glob("*"))
    assert len(rig.events("compile")) == 1


@pytest.mark.parametrize(
    "spoil", [lambda image: image[:-1], lambda image: image[:20], lambda image: image[1:]]
)
def test_a_broken_object_never_reaches_the_driver(rig, spoil):
    rig.install("hip", devices="gfx1100")
    rig.ship("gfx1100", make_object=lambda text: spoil(synthetic.elf(text)))
    assert "not a whole ELF file" in rig.axpy(status=2)


def test_the_default_is_the_first_gpu_and_never_the_simulator(rig):
    without("amdhip64")
    rig.install("cuda", devices="sm_90")
    rig.ship("sm_90")
    assert "on cuda:0" in rig.axpy()
    rig.set(MOCK_DEVICES="")
    message = rig.axpy(status=3)
    assert "libamdhip64.so) is missing" in message and "libcuda.so.1) finds no device" in message


@pytest.mark.parametrize(
    "name", ["hip", "hip:", "hip:x", "hip:-1", "hip:0x", "hip:99999999999", "gpu:0", "sim:"]
)
def test_a_bad_device_name(rig, name):
    rig.ship()
    assert f'"{name}" is not a device' in rig.axpy("--device", name, status=2)


def test_a_device_past_the_last(rig):
    rig.install("hip", devices="gfx1100,gfx1100")
    rig.ship()
    assert "the last is hip:1" in rig.axpy("--device", "hip:2", status=3)


def test_a_driver_is_found_through_rocm_path(rig):
    rig.install("hip", "hiprtc", devices="gfx1100")
    rig.set(LD_LIBRARY_PATH=None, ROCM_PATH=rig.folder)
    rig.ship()
    assert "on hip:0" in rig.axpy()


def test_the_newest_of_therocks_folders_is_found_without_a_link(rig):
    rig.install("hip7", "hiprtc", devices="gfx1100")
    root = rig.folder / "rocm"
    for name in ("core-7.9", "core-7.14", "core-10.0", "core-11.x"):
        (root / name).mkdir(parents=True)
    rig.lib.rename(root / "core-7.14/lib")
    for name in ("core-7.9", "core-11.x"):
        (root / name / "lib").mkdir()
        (root / name / "lib/libamdhip64.so.7").write_text("not a library")
    rig.set(LD_LIBRARY_PATH=None, ROCM_PATH=root)
    rig.ship()
    assert "on hip:0" in rig.axpy()


def test_a_file_that_is_not_the_driver(rig):
    rig.ship()
    rig.install("hiprtc")
    (rig.lib / "libhiprtc.so.6").rename(rig.lib / "libamdhip64.so.6")
    assert "lacks hipInit" in rig.axpy("--device", "hip:0", status=3)
    (rig.lib / "libamdhip64.so.6").write_text("not a library")
    assert "cannot load the HIP runtime" in rig.axpy("--device", "hip:0", status=3)


def test_a_missing_simulator(rig):
    rig.ship()
    rig.set(WAVESMITH_SIM=rig.folder / "absent.so")
    assert "absent.so" in rig.axpy("--device", "sim:gfx1100", status=3)
