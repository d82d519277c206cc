"""`wavesmith inspect --card`: its counts on listings whose answers are known, and its times on real code."""

import json
import os

import pytest

GEMM = 'gemm "product" { n = 1024, k = 4096, dtype = "f16" }'
EXPERTS = """experts "layer" { hidden = 512, intermediate = 256, experts = 64, k = 4,
                               formats = { gate = "q8_0", up = "q8_0", down = "q8_0" } }"""
XTX_BYTES_PER_US, XTX_PRODUCTS_PER_US = 960e3, 128 * 480e3


@pytest.fixture(scope="module")
def bundle(wavesmith, tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    (folder / "both.lua").write_text(f"{GEMM}\n{EXPERTS}")
    wavesmith("build", folder / "both.lua", "-o", folder, "--target", "gfx1100", "--bundle-only")
    return folder / "both.wsb"


def calls(wavesmith, bundle, tokens, kernel, **options):
    done = wavesmith("inspect", bundle, "--card", "rx7900xtx", "--tokens", tokens, "--json", **options)
    return next(k["calls"] for k in json.loads(done.stdout)["model"]["kernels"] if k["name"] == kernel)


@pytest.mark.sanitize
def test_one_token_is_bound_by_memory_and_many_by_arithmetic(wavesmith, bundle):
    one, many = calls(wavesmith, bundle, "1,8192", "product")
    assert (one["limit"], one["bound"]) == ("memory", "memory")
    assert one["limit_us"] == pytest.approx((1024 * 4096 * 2 + 4096 * 2 + 1024 * 4) / XTX_BYTES_PER_US)
    assert many["limit"] == "arithmetic"
    assert many["limit_us"] == pytest.approx(8192 * 1024 * 4096 / XTX_PRODUCTS_PER_US)
    for call in (one, many):
        assert 0.3 < call["share"] < 1
        assert call["us"] == pytest.approx(sum(launch["us"] for launch in call["launches"]))
        assert call["variants_us"][call["variant"]] == call["us"]


def test_a_layer_reads_the_experts_that_its_tokens_are_expected_to_choose(wavesmith, bundle):
    for call in calls(wavesmith, bundle, "1,16,200", "layer"):
        tokens = call["tokens"]
        weights = 64 * (1 - (60 / 64) ** tokens) * 3 * 512 * 256 * 34 / 32
        assert call["limit_us"] == pytest.approx(
            (weights + tokens * (4096 + 32)) / XTX_BYTES_PER_US, rel=1e-4
        )
        assert sum(launch["multiply_adds"] for launch in call["launches"]) == tokens * 4 * 3 * 512 * 256


def test_a_table_of_pointers_changes_no_launchs_work(wavesmith, bundle, tmp_path):
    (tmp_path / "table.lua").write_text(EXPERTS.replace("k = 4,", 'k = 4, addressing = "table",'))
    wavesmith("build", tmp_path / "table.lua", "-o", tmp_path, "--target", "gfx1100", "--bundle-only")
    both = [calls(wavesmith, path, "1,16,2000", "layer") for path in (bundle, tmp_path / "table.wsb")]
    for strided, tabled in zip(*both, strict=True):
        work = [[launch["multiply_adds"] for launch in call["launches"]] for call in (strided, tabled)]
        assert work[0] == work[1]
        assert tabled["us"] == pytest.approx(strided["us"], rel=0.2)


def test_a_partly_filled_tile_and_an_idle_card_cost_what_full_ones_do(wavesmith, bundle):
    (large,) = calls(wavesmith, bundle, "65536", "product")
    name, tile = large["variant"], large["launches"][0]["tile_tokens"]
    part, one, two = (
        c["variants_us"][name] for c in calls(wavesmith, bundle, f"{tile - 1},{tile},{2 * tile}", "product")
    )
    assert part == pytest.approx(one, rel=0.01)
    assert two == pytest.approx(one, rel=0.05)
    assert large["us"] > 20 * one


@pytest.fixture
def listed(wavesmith, bundle, tmp_path):
    """The launch of a large product, where the disassembler lists these lines for every entry point."""

    def launch(*lines):
        labels = {line[:-1]: 4 * i for i, line in enumerate(lines) if line.endswith(":")}
        body = ""
        for i, line in enumerate(lines):
            text, _, target = ("s_nop 0" if line.endswith(":") else line).partition(" -> ")
            body += f"\t{text} // {4 * i:012X}: 00000000{f' <f+{labels[target]:#x}>' if target else ''}\n"
        kernels = json.loads(wavesmith("inspect", bundle, "--json").stdout)["kernels"]
        symbols = [entry["symbol"] for kernel in kernels for entry in kernel["builds"][0]["entries"]]
        (tmp_path / "listing").write_text("".join(f"{0:016x} <{symbol}>:\n{body}\n" for symbol in symbols))
        for name, script in {"clang-22": "", "llvm-objdump": f'cat "{tmp_path}/listing"'}.items():
            (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
            (tmp_path / name).chmod(0o755)
        (call,) = calls(
            wavesmith, bundle, "8192", "product", env={"PATH": f"{tmp_path}:{os.environ['PATH']}"}
        )
        return call["launches"][0]

    return launch


WMMA, ADD = "v_wmma_f32_16x16x16_f16 v[0:7], v[8:15], v[16:23], v[0:7]", "v_add_f32_e32 v0, v1, v2"
END = ("global_store_b32 v0, v1, s[0:1]", "s_endpgm")


def test_the_rate_counts_vector_instructions_against_the_matrix_unit(listed):
    loop = listed(
        *[ADD] * 500,
        "top:",
        WMMA,
        *[ADD] * 32,
        "global_load_b128 v[0:3], v4, s[0:1]",
        "s_cbranch_scc1 1 -> top",
        *END,
    )["loop"]
    assert (loop["matrix"], loop["vector"], loop["loaded_bytes"]) == (1, 32, 16)
    assert loop["rate"] == 16**3 / (32 + 32)


def test_lds_bounds_the_rate_where_it_takes_longer(listed):
    reads, write = ["ds_load_b128 v[0:3], v4"] * 14, "ds_store_2addr_b64 v0, v[1:2], v[3:4]"
    loop = listed("top:", WMMA, *reads, write, "s_cbranch_scc1 1 -> top", *END)["loop"]
    assert loop["rate"] == 16**3 / ((14 * 16 + 2 * 16) * 32 / 64)


def test_an_inner_loop_counts_as_often_as_it_runs(listed):
    inner = ("s_mov_b32 s4, 64", "inner:", WMMA, "s_add_i32 s4, s4, 32", "s_cmpk_eq_i32 s4, 0x100")
    loop = listed("top:", *[ADD] * 8, *inner, "s_cbranch_scc0 1 -> inner", "s_cbranch_vccz 1 -> top", *END)[
        "loop"
    ]
    assert (loop["matrix"], loop["vector"]) == (6, 8)


def test_staging_that_a_branch_guards_is_charged_and_a_rare_loop_is_not(listed):
    def issue_us(*guarded):
        lines = ("top:", WMMA, "s_cbranch_vccz 1 -> past", *guarded, "past:", "s_cbranch_scc1 1 -> top", *END)
        return listed(*lines)["bounds_us"]["issue"]

    bare, load = issue_us(), "global_load_b32 v0, v1, s[0:1]"
    assert issue_us(load, *[ADD] * 32) == pytest.approx(2 * bare)
    assert issue_us("rare:", load, *[ADD] * 32, "s_cbranch_execnz 1 -> rare") == pytest.approx(bare)


def test_nvidias_listing_is_counted_too(wavesmith, spec, tmp_path, nvrtc_root):
    path = spec('gemm "product" { n = 64, k = 64, dtype = "f16", tile = { m = 32, n = 64, k = 64 } }')
    wavesmith(
        "build", path, "-o", tmp_path, "--target", "sm_90", "--bundle-only", env={"CUDA_PATH": nvrtc_root}
    )
    (build,) = json.loads(wavesmith("inspect", tmp_path / "model.wsb", "--json").stdout)["kernels"][0][
        "builds"
    ]
    loop = [
        "LDSM.16.M88.4 R8, [R2]",
        "@!P1 LDG.E.128 R4, [R2.64]",
        *["HMMA.16816.F32 R4, R8, R12, R4"] * 4,
        "@P0 BRA `(.L_x_1)",
    ]
    body = "".join(f"        /*{16 * i:04x}*/      {line} ;\n" for i, line in enumerate([*loop, "EXIT"]))
    (tmp_path / "listing").write_text(
        "".join(f".text.{entry['symbol']}:\n.L_x_1:\n{body}" for entry in build["entries"])
    )
    (tmp_path / "nvdisasm").write_text(f'#!/bin/sh\ncat "{tmp_path}/listing"\n')
    (tmp_path / "nvdisasm").chmod(0o755)
    options = ("--card", "h200", "--tokens", "4096", "--json")
    done = wavesmith(
        "inspect", tmp_path / "model.wsb", *options, env={"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    )
    counts = json.loads(done.stdout)["model"]["kernels"][0]["calls"][0]["launches"][0]["loop"]
    assert [counts[key] for key in ("is_loop", "matrix", "loaded_bytes", "lds_read_bytes")] == [
        True,
        4,
        16,
        16,
    ]
    assert counts["rate"] == 4 * 16 * 8 * 16 / 16


@pytest.mark.sanitize
def test_the_text_says_that_it_is_modelled_and_shows_every_variant_that_runs(wavesmith, bundle):
    text = wavesmith("inspect", bundle, "--card", "gfx1100").stdout
    assert text.startswith("Modelled, and not measured, for the Radeon RX 7900 XTX")
    for call in calls(wavesmith, bundle, "1-600", "product"):
        assert f": {call['variant']} " in text


@pytest.mark.sanitize
@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--card", "rx7900"], "rx7900xtx"),
        (["--card", "mi300x"], "--target gfx942"),
        (["--tokens", "1"], "needs --card"),
        *(
            (["--card", "gfx1100", "--tokens", bad], "--tokens")
            for bad in ("0", "1,", "9-8", "1.5", "1-9000", "9" * 30)
        ),
    ],
)
def test_bad_options_are_refused(wavesmith, bundle, options, cause):
    assert cause in wavesmith("inspect", bundle, *options, status=2).stderr


def test_a_missing_disassembler_is_named(wavesmith, bundle, tmp_path):
    (tmp_path / "clang-22").touch(0o755)
    done = wavesmith("inspect", bundle, "--card", "gfx1100", env={"PATH": str(tmp_path)}, status=3)
    assert "llvm-objdump" in done.stderr


@pytest.mark.sanitize
def test_json_is_valid_for_a_name_that_is_not_utf8(wavesmith, tmp_path):
    path = tmp_path / os.fsdecode("modèle".encode("latin-1") + "-é.lua".encode())
    path.write_text('router "route" { experts = 16, k = 2 }')
    wavesmith("build", path, "-o", tmp_path, "--target", "gfx1100", "--sources-only", "--bundle-only")
    assert json.loads(wavesmith("inspect", path.with_suffix(".wsb"), "--json").stdout)["name"] == "mod?le-é"


def test_inspect_shows_the_layers_that_a_kernel_serves(wavesmith, spec):
    path = spec("""moe "layer" { hidden = 32, intermediate = 32, router = { experts = 4, k = 2 }, layers = { 3, 5 },
                                 formats = { gate = "f16", up = "f16", down = "f16" } }""")
    wavesmith("build", path, "-o", path.parent, "--target", "gfx1100", "--sources-only", "--bundle-only")
    assert 'moe "layer", for the layers 3, 5\n' in wavesmith("inspect", path.with_suffix(".wsb")).stdout
