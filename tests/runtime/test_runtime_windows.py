"""The Windows DLLs under Wine, with the mock driver as a DLL and bundles that were made on Linux."""

import os
import re
import shutil
import subprocess

import pytest
import synthetic
from rig import tool

pytestmark = [pytest.mark.full, pytest.mark.download]
MACHINES = {"hip": "gfx942,gfx1100", "cuda": "sm_80,sm_90"}
EACH_OPERATION = """
router "route" { experts = 40, k = 3, scale = 2.5 }
gemm "project" { n = 32, k = 64, dtype = "bf16" }
moe "layer" {
  hidden = 256, intermediate = 256, router = { experts = 4, k = 2 }, activation = "swiglu_clamp", limit = 7.25,
  formats = { gate = "q4_k", up = "fp8_block", down = "f16" },
}
"""
WIDE = {"wide": synthetic.KERNELS["wide"]}


def on_drive(path):
    return "Z:" + str(path).replace("/", "\\")


@pytest.fixture(scope="module")
def built(root, build_dir):
    outside_make = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
    folder = os.path.relpath(build_dir, root)
    subprocess.run(["make", "-s", f"BUILD={folder}", "windows-tests"], cwd=root, env=outside_make, check=True)
    return build_dir / "windows"


@pytest.fixture(scope="module")
def wine(built):
    """The environment of a Wine that is the tests' own, and that fetches neither Mono nor Gecko."""
    env = {"PATH": os.environ["PATH"], "HOME": built, "WINEPREFIX": built / "wine", "LC_ALL": "C.UTF-8"}
    env |= {"WINEDEBUG": "-all", "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe="}
    env["WINEPREFIX"].mkdir(exist_ok=True)
    quiet = {"env": env, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    subprocess.run(["wineserver", "--persistent"], check=True, **quiet)
    try:
        subprocess.run(["wine", "wineboot"], check=True, **quiet)
        yield env
    finally:
        subprocess.run(["wineserver", "--kill"], check=False, **quiet)


class Machine:
    """A program's folder, a HIP SDK and a System32, with names that are in no code page."""

    def __init__(self, built, wine, folder):
        self.built, self.folder = built, folder / "モデル é 𝛑"
        self.app, self.sdk, self.cache = self.folder / "app", self.folder / "SDK 版本", self.folder / "кэш"
        self.system32 = wine["WINEPREFIX"] / "drive_c/windows/system32"
        self.bundle, self.log, self.placed = self.folder / "связка.wsb", folder / "log", []
        shutil.copytree(built / "bin", self.app)
        self.env = wine | {"MOCK_DEVICES": "gfx1100", "MOCK_LOG": on_drive(self.log)}
        self.env |= {"HIP_PATH": on_drive(self.sdk) + "\\", "WAVESMITH_CACHE": on_drive(self.cache)}

    def place(self, mock, path):
        """A mock of None is a file that cannot be loaded."""
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes((self.built / "tests" / mock).read_bytes() if mock else b"not a library")
        self.placed.append(path)

    def install_driver(self, name="amdhip64_6.dll"):
        self.place("hip/amdhip64_6.dll", self.system32 / name)

    def install_sdk(self, hiprtc="hiprtc0604.dll", comgr="amd_comgr0604.dll", folder=None):
        self.place("compiler.dll", (folder or self.sdk / "bin") / hiprtc)
        self.place("comgr.dll", (folder or self.sdk / "bin") / comgr)

    def run(self, program, *args, status=0):
        path = shutil.copy(self.built / "tests" / program, self.app)
        command = ["wine", path, *args]
        done = subprocess.run(
            command, env=self.env, cwd=self.folder, capture_output=True, check=False, timeout=300
        )
        output = (done.stdout + done.stderr).decode()
        assert done.returncode == status, output
        return output

    def load(self, device="hip:0", **options):
        return self.run("load.exe", on_drive(self.bundle), device, **options)


@pytest.fixture
def pc(built, wine, tmp_path):
    machine = Machine(built, wine, tmp_path)
    machine.bundle.write_bytes(synthetic.bundle("+gfx1100", kernels=WIDE))
    yield machine
    for path in machine.placed:
        path.unlink(missing_ok=True)


def test_each_dll_exports_its_header_and_needs_only_windows(built):
    for name, header in [("wavesmith", "wavesmith.h"), ("wavesmith-gen", "wavesmith_gen.h")]:
        declared = re.findall(
            r"^WS_\w*API .*?(ws_\w+)\(", (built / "include" / header).read_text(), re.MULTILINE
        )
        exports = tool("llvm-readobj-22", "--coff-exports", built / f"bin/{name}.dll")
        assert set(re.findall(r"Name: (\w+)", exports)) == set(declared)
        needed = re.findall(
            r"Name: (\S+)", tool("llvm-readobj-22", "--coff-imports", built / f"bin/{name}.dll")
        )
        assert {dll for dll in needed if not dll.startswith("api-ms-win-crt-")} - {"wavesmith.dll"} == {
            "KERNEL32.dll"
        }


@pytest.mark.parametrize("backend", MACHINES)
@pytest.mark.parametrize("program", ["launch", "lifetime", "signature", "threads"])
def test_c_program(pc, program, backend):
    driver = {"hip": "amdhip64_6.dll", "cuda": "nvcuda.dll"}[backend]
    pc.place(f"{backend}/{driver}", pc.app / driver)
    pc.install_sdk()
    pc.place("compiler.dll", pc.folder / "cuda/bin/x64/nvrtc64_130_0.dll")
    pc.env |= {"MOCK_DEVICES": MACHINES[backend], "CUDA_PATH": on_drive(pc.folder / "cuda")}
    del pc.env["MOCK_LOG"]
    pc.bundle.write_bytes(synthetic.bundle("gfx1100", "sm_90"))
    assert "PASSED" in pc.run(f"{backend}/{program}.exe", on_drive(pc.bundle), f"{backend}:1")


@pytest.mark.parametrize("driver", ["amdhip64_6.dll", "amdhip64_7.dll"])
def test_the_drivers_dll_alone_runs_a_bundle_from_linux(pc, wavesmith, tmp_path, driver):
    (tmp_path / "spec.lua").write_text(EACH_OPERATION)
    wavesmith("build", tmp_path / "spec.lua", "-o", tmp_path, "--target", "gfx1100")
    shutil.copy(tmp_path / "spec.wsb", pc.bundle)
    pc.install_driver(driver)
    pc.place("rocm5.dll", pc.system32 / "amdhip64.dll")
    assert pc.load() == "route object gfx1100\nproject object gfx1100\nlayer object gfx1100\n"
    assert "launch 0 layer_" in pc.log.read_text()


def test_what_is_missing_or_too_old_is_named(pc):
    pc.place(
        "hip/amdhip64_6.dll", pc.folder / "amdhip64_6.dll"
    )  # the current folder, which is never searched
    message = pc.load(status=3)
    assert "amdhip64_N.dll) is missing" in message and "SDK 版本" in message and "HIP_PATH" in message
    assert "nvcuda.dll) is missing" in pc.load("cuda:0", status=3)
    assert "needs Linux" in pc.load("sim:gfx1100", status=3)
    pc.place("rocm5.dll", pc.system32 / "amdhip64.dll")
    assert "amdhip64.dll is too old" in pc.load(status=3)
    pc.install_driver()
    assert "hiprtcNNNN.dll) is missing" in pc.load(status=3)
    pc.place(None, pc.app / "amdhip64_7.dll")
    assert re.search(r"cannot load the HIP runtime.*app/amdhip64_7\.dll", pc.load(status=3))
    pc.bundle.unlink()
    assert "связка.wsb: cannot read the bundle: No such file" in pc.load(status=2)


@pytest.mark.parametrize(
    ("hiprtc", "comgr"),
    [
        ("hiprtc0602.dll", "amd_comgr0602.dll"),
        ("hiprtc0702.dll", "amd_comgr_3.dll"),
        ("hiprtc07013.dll", "amd_comgr0713.dll"),
    ],
)
def test_the_sdks_newest_compiler_is_found(pc, hiprtc, comgr):
    pc.install_driver()
    pc.install_sdk(hiprtc, comgr)
    for older in ("hiprtc0601.dll", "hiprtc-builtins0799.dll", "amd_comgr_2.dll"):
        pc.place(None, pc.sdk / "bin" / older)
    pc.place(None, pc.system32 / "amd_comgr_3.dll")
    assert pc.load() == "wide family gfx1100\n"


def test_an_sdk_is_found_on_the_path_or_by_its_version(pc):
    pc.place("hip/amdhip64_6.dll", pc.sdk / "6.10/bin/amdhip64_6.dll")
    pc.place(None, pc.sdk / "6.4/bin/amdhip64_6.dll")
    pc.install_sdk(folder=pc.sdk / "6.10/bin")
    assert pc.load() == "wide family gfx1100\n"
    del pc.env["HIP_PATH"]
    pc.env["WINEPATH"] = on_drive(pc.sdk / "6.10/bin")
    assert pc.load() == "wide family gfx1100 cached\n"


def test_the_cache_is_under_localappdata(pc, wine):
    pc.install_driver()
    pc.install_sdk()
    del pc.env["WAVESMITH_CACHE"]
    (local,) = wine["WINEPREFIX"].glob(f"drive_c/users/{tool('id', '-un').strip()}/AppData/Local")
    shutil.rmtree(local / "wavesmith", ignore_errors=True)
    assert [pc.load(), pc.load()] == ["wide family gfx1100\n", "wide family gfx1100 cached\n"]
    (entry,) = (local / "wavesmith").iterdir()
    entry.write_bytes(entry.read_bytes()[:-1])
    assert [pc.load(), pc.load()] == ["wide family gfx1100\n", "wide family gfx1100 cached\n"]
    assert list((local / "wavesmith").iterdir()) == [entry]


def test_paths_may_pass_260_characters_and_a_load_needs_no_cache(pc):
    pc.install_driver()
    pc.install_sdk()
    deep = pc.folder.joinpath(*["ü" * 100] * 3)
    pc.env["WAVESMITH_CACHE"] = on_drive(deep)
    assert "cached" not in pc.load()
    pc.bundle = pc.bundle.rename(deep / "b.wsb")
    assert "cached" in pc.load()
    pc.env["WAVESMITH_CACHE"] = on_drive(pc.bundle / "below a file")
    assert [pc.load(), pc.load()] == ["wide family gfx1100\n"] * 2


def test_the_generator_writes_linuxs_sources_in_any_locale(pc, wavesmith, tmp_path):
    """The mock's compiler puts the source into its image, and so into the cache."""
    (tmp_path / "spec.lua").write_text(EACH_OPERATION)
    wavesmith("build", tmp_path / "spec.lua", "-o", tmp_path, "--target", "gfx1100")
    pc.install_driver()
    pc.install_sdk()
    assert pc.run("generate.exe", "de-DE", EACH_OPERATION) == "0,5 \n"
    sources = {entry.read_bytes().split(b"-O3", 1)[1].split(b"\n", 1)[1][:-1] for entry in pc.cache.iterdir()}
    assert sources == {
        (tmp_path / f"gfx1100/{name}.hip").read_bytes() for name in ("route", "project", "layer")
    }


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("\nrouter 'r' { experts = 4, k = 5 }", "spec:2: "),
        ("while true do end", "limit"),
        ("local t = {} for i = 1, 1e9 do t[i] = ('x'):rep(1 << 20) .. i end", "limit"),
    ],
)
def test_the_generator_comes_back_from_a_bad_spec(pc, spec, message):
    pc.install_driver()
    output = pc.run("generate.exe", "de-DE", spec, status=1)
    assert output.startswith("0,5 ") and message in output


@pytest.mark.parametrize("language", ["/TC", "/TP"])
def test_a_program_for_msvcs_abi_links_the_dlls(pc, built, root, wavesmith, tmp_path, language):
    """clang-cl takes MSVC's options and dialect, and does not define __GNUC__."""
    wavesmith("build", root / "examples/model.lua", "-o", tmp_path, "--target", "jit")
    (tmp_path / "kernel32.def").write_text("LIBRARY kernel32.dll\nEXPORTS\nExitProcess\n")
    libraries = []
    for exports in [tmp_path / "kernel32.def", *built.glob("lib/*.def")]:
        libraries.append(tmp_path / f"{exports.stem}.lib")
        tool("lld-link-22", "/lib", f"/def:{exports}", "/machine:x64", f"/out:{libraries[-1]}")
    flags = [
        language,
        "/W4",
        "/WX",
        "/GS-",
        "/Zl",
        "/clang:-ffreestanding",
        f"/I{built}/include",
        f"/I{tmp_path}",
    ]
    source = root / "tests/runtime/windows/msvc.c"
    tool("clang-22", "--driver-mode=cl", *flags, "/c", f"/Fo{tmp_path}/msvc.obj", "--", source)
    program = tmp_path / "msvc.exe"
    tool(
        "lld-link-22",
        "/entry:start",
        "/subsystem:console",
        f"/out:{program}",
        tmp_path / "msvc.obj",
        *libraries,
    )
    pc.install_driver()
    pc.install_sdk()
    pc.run(program)
    assert "launch 0 route_" in pc.log.read_text()


@pytest.mark.parametrize("chip", ["gfx1030", "gfx1100", "gfx1201"])
def test_sources_suit_hiprtcs_windows_dialect(wavesmith, tmp_path, chip):
    """On Windows hipRTC adds these options, under which a `long` has 32 bits."""
    (tmp_path / "spec.lua").write_text(EACH_OPERATION)
    wavesmith("build", tmp_path / "spec.lua", "-o", tmp_path, "--target", "jit")
    device_only = ["-x", "hip", f"--offload-arch={chip}", "--cuda-device-only", "-nogpuinc", "-nogpulib"]
    windows = ["--target=x86_64-pc-windows-msvc", "-fms-extensions", "-fms-compatibility"]
    for name in ("route", "project", "layer"):
        source = tmp_path / f"{chip}/{name}.hip"
        assert ".amdhsa_kernel" in tool("clang-22", *device_only, *windows, "-O3", "-S", "-o", "-", source)
        code = re.sub(r"//[^\n]*|/\*.*?\*/|\blong long\b", "", source.read_text(), flags=re.DOTALL)
        assert not re.findall(r"\blong\b|\b(?:0x[\da-f]+|\d+)u?lu?\b", code, re.IGNORECASE)
