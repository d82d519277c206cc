"""`wavesmith test` and the generated tests: they pass right kernels, and fail wrong ones."""

import json
import os
import re
import subprocess

import pytest

SPEC = """targets { "gfx1100", "gfx1151", "gfx942", "sm_90" }
router "route" { experts = 40, k = 32, score = "sigmoid", select_bias = true, scale = 0.1 }
gemm "proj" { n = 32, k = 24, dtype = "f16" }
gemm "same" { n = 32, k = 24, dtype = "f32", batch_invariant = true }
"""
LAYER = """moe "layer" {
  hidden = 64, intermediate = 32, activation = "swiglu_oai", biases = true, expert_scale = true,
  router = { experts = 4, k = 2, logit_bias = true, renormalize = true },
  formats = { gate = "q8_0", up = "fp8_block", down = "q4_1" },
  shared = { intermediate = 32, gated = true },
}
"""
EXPERTS = 'experts "mlp" { experts = 3, k = 2, hidden = 24, intermediate = 40, dtype = "bf16" }'


def write(folder, text):
    path = folder / "my spec.lua"
    path.write_text(text)
    return path


def totals(output):
    return tuple(map(int, re.fullmatch(r"(\d+) passed, (\d+) failed", output.splitlines()[-1]).groups()))


@pytest.fixture(scope="module")
def built(wavesmith, tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    wavesmith("build", write(folder, SPEC), "-o", folder, "--target", "gfx1100", "--sources-only")
    return folder


@pytest.fixture(scope="module")
def compile_test(built, build_dir, root):
    """Compiles the text of a generated test, with the saboteur."""
    libraries = [
        f"-L{build_dir}/lib",
        f"-Wl,-rpath,{build_dir}/lib",
        "-lwavesmith_reference",
        "-lwavesmith",
        "-lm",
    ]
    flags = [
        "-std=c11",
        "-pedantic",
        "-Wall",
        "-Wextra",
        "-Werror",
        f"-I{build_dir}/include",
        "-Wl,--wrap=ws_launch",
    ]

    def make(name, text):
        source, saboteur = built / f"{name}.c", root / "tests/reference/saboteur.c"
        source.write_text(text)
        subprocess.run(["cc", *flags, source, saboteur, "-o", built / name, *libraries], check=True)
        return built / name

    return make


def few_tokens(text):
    return re.sub(r"\.tokens = \d{3,}", ".tokens = 40, .by_name = 1", text.replace(", .by_name = true", ""))


@pytest.fixture(scope="module")
def sabotaged(built, compile_test):
    for kernel in ("route", "proj", "same"):
        compile_test(kernel, few_tokens((built / "gfx1100" / f"{kernel}_test.c").read_text()))

    def run(kernel, kind):
        command = [built / kernel, built / "my spec.wsb", "sim:gfx1100"]
        return subprocess.run(
            command, env=os.environ | {"SABOTAGE": kind}, capture_output=True, text=True, check=False
        )

    return run


@pytest.mark.parametrize("kernel", ["route", "proj", "same"])
def test_a_right_kernel_passes(sabotaged, kernel):
    done = sabotaged(kernel, "none")
    assert (done.returncode, totals(done.stdout)[1]) == (0, 0), done.stdout


@pytest.mark.parametrize(
    ("kernel", "kind", "message"),
    [
        ("route", "bit", r"weights\[\d+\]\[0\] is .*, and should be"),
        ("proj", "element", r"y\[\d+\]\[31\] is .*, and should be"),
        ("proj", "unwritten", r"y\[\d+\]\[0\] is -?nan"),
        ("proj", "row", r"y\[\d+\] has a relative error"),
        ("proj", "drift", "y has a relative error of .*, and the bound is 0.0001"),
        ("same", "batch", r"y\[\d+\] has other bits than the same token got from \w+, in a call of \d+"),
        ("same", "place", r"y\[\d+\] has other bits than the same token got"),
        ("proj", "repeat", "a second run gave other bits in y"),
        ("proj", "before", "the bytes before y were written"),
        ("proj", "after", r"the padding after y\[\d+\] was written"),
        ("proj", "scratch", "the bytes after the scratch were written"),
    ],
)
def test_a_wrong_result_fails(sabotaged, kernel, kind, message):
    done = sabotaged(kernel, kind)
    assert done.returncode == 1
    assert re.search(message, done.stdout), done.stdout
    assert totals(done.stdout)[1] == done.stdout.count("FAIL ")


def test_only_a_batch_invariant_kernel_must_keep_its_bits(sabotaged):
    assert sabotaged("proj", "batch").returncode == 0


def test_a_variant_without_a_case_is_named(built, compile_test):
    text = (built / "gfx1100/proj_test.c").read_text()
    variant = re.search(r'"(\w+)", \.tile', text)[1]
    program = compile_test("lacking", re.sub(rf'.*"{variant}", \.tokens.*\n', "", few_tokens(text)))
    done = subprocess.run(
        [program, built / "my spec.wsb", "sim:gfx1100"], capture_output=True, text=True, check=False
    )
    assert (done.returncode, totals(done.stdout)[1]) == (1, 1)
    assert f"FAIL proj {variant}: the variant did not run" in done.stdout


def test_the_cases_visit_both_ends_of_every_variant(wavesmith, built):
    for kernel in json.loads(wavesmith("inspect", built / "my spec.wsb", "--json").stdout)["kernels"]:
        text = (built / "gfx1100" / f"{kernel['name']}_test.c").read_text()
        for variant in next(build for build in kernel["builds"] if build["target"] == "gfx1100")["variants"]:
            ends = [end for end in (variant["min_tokens"], variant["max_tokens"]) if end and end < 8192]
            assert all(f'"{variant["name"]}", .tokens = {end}, .layout = WSR_ODD' in text for end in ends)


@pytest.mark.parametrize("rows", [32, 33])  # of 34 bytes, so only the first matrix can end on a multiple of 8
def test_each_case_meets_its_variants_condition_on_ends(wavesmith, compile_test, tmp_path, rows):
    spec = write(tmp_path, f'gemm "w" {{ n = {rows}, k = 32, format = "q8_0" }}')
    wavesmith("build", spec, "-o", tmp_path, "--target", "portable32", "--sources-only")
    text = (tmp_path / "portable32/w_test.c").read_text().replace(", .by_name = true", "")
    assert (".ends" in text) == (rows == 32)
    program = compile_test(f"ends{rows}", re.sub(r"\.tokens = [1-9]\d*", ".tokens = 1, .by_name = 1", text))
    done = subprocess.run(
        [program, tmp_path / "my spec.wsb", "sim:portable32"], capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout


def test_without_a_gpu_it_simulates_one_target_of_each_family(wavesmith, tmp_path):
    hidden = {"CUDA_VISIBLE_DEVICES": "", "HIP_VISIBLE_DEVICES": "-1", "TMPDIR": str(tmp_path)}
    spec = write(tmp_path, SPEC)
    output = wavesmith("test", spec, "--kernel", "route", env=hidden).stdout
    assert "no GPU found: simulating gfx1100,gfx942\n" in output
    assert re.findall(r"^(\w+) on (\S+):", output, re.MULTILINE).count(("route", "sim:gfx942")) == 1
    assert "proj" not in output
    assert "--full" in output
    assert totals(output)[0] > 10
    assert list(tmp_path.iterdir()) == [spec]


@pytest.mark.sanitize
@pytest.mark.parametrize(("text", "flags"), [(LAYER, []), (EXPERTS, ["--portable"])], ids=["moe", "experts"])
def test_a_layer_passes(wavesmith, tmp_path, text, flags):
    output = wavesmith("test", write(tmp_path, text), "--device", "sim:gfx1201", "--verbose", *flags).stdout
    passed, failed = totals(output)
    assert (passed, failed) == (len(re.findall(r"^(ok|part) ", output, re.MULTILINE)), 0)
    assert re.search(r"^ok .* odd strides, beta -0.5, first_expert 1: error", output, re.MULTILINE)


@pytest.mark.sanitize
@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (["--device", "gpu"], 2, "not a device"),
        (["--device", "hip:99"], 3, "hip"),
        (["--device", "sim:gfx1100", "--kernel", "rout"], 2, "rout"),
        (["--device", "sim:gfx1100", "--target", "gfx1"], 2, "gfx1"),
        (["--device", "sim:gfx1100", "--tuning", "absent.json"], 2, "absent.json"),
        (["-j", "0"], 2, "--jobs"),
    ],
)
def test_bad_usage(wavesmith, tmp_path, flags, status, message):
    assert message in wavesmith("test", write(tmp_path, SPEC), *flags, status=status).stderr


def test_a_missing_c_compiler_is_named(wavesmith, tmp_path):
    done = wavesmith(
        "test", write(tmp_path, SPEC), "-d", "sim:gfx1100", env={"PATH": str(tmp_path)}, status=3
    )
    assert "cc is not on PATH" in done.stderr
