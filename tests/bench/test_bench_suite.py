"""`make bench`: its table and rules, and its whole path on a scripted card."""

import contextlib
import csv
import itertools
import os
import shutil
import subprocess
import sys

import bars
import cases
import plan
import pytest
from worker import Worker

ROUTER = "router 16/2"


def planned(*arguments):
    _, jobs = plan.read("", list(map(str, arguments)))
    return [job.case.name(tokens) for job in jobs for tokens in sorted(job.tokens)]


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("bundles")


@pytest.fixture
def suite(root, card_variables, tmp_path, cache):
    """Gives the output and the CSV file's rows."""

    def run(script, *arguments, status=0):
        table = tmp_path / "results.csv"
        done = subprocess.run(
            [sys.executable, root / "bench/suite.py", *arguments, "-o", table, "--cache", cache],
            capture_output=True,
            text=True,
            env=os.environ | card_variables(script),
            check=False,
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr, list(csv.DictReader(table.open())) if table.exists() else []

    return run


@pytest.fixture
def older(build_dir, tmp_path):
    """Another program, whose routers have other code."""
    path = tmp_path / "older build" / "wavesmith"
    path.parent.mkdir()
    path.write_text(f'#!/bin/sh\nexec "{build_dir}/wavesmith" "$@" --choose batch.waves=1\n')
    path.chmod(0o755)
    return path


def columns(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


def test_every_row_of_the_table_is_planned_under_its_own_name():
    assert set(planned()) == {*bars.TABLE, *(bar.base for bar in bars.TABLE.values() if bar.base)}


def test_every_row_of_the_table_is_a_valid_spec(wavesmith, spec):
    texts = dict.fromkeys(job.case.spec() for job in plan.read("", [])[1])
    numbered = (text.replace('" {', f'{i}" {{', 1) for i, text in enumerate(texts))
    path = spec("\n".join([*numbered, 'router "last" { experts = 2, k = 1 }']))
    options = ("--target", "sm_90", "--sources-only", "--bundle-only", "--kernel", "last")
    assert "1 kernel" in wavesmith("build", path, "-o", path.parent / "out", *options).stdout


@pytest.mark.parametrize(
    ("arguments", "rows"),
    [
        (["qwen3-30b q4_k x1"], ["qwen3-30b q4_k x1"]),
        (["router 256/8"], ["router 256/8 x1", "router 256/8 x65536"]),
        (["gemm *x48x*"], ["gemm 17x48x2560"]),
        (["gemm 3,5x64x256 q8_0"], ["gemm 3x64x256 q8_0", "gemm 5x64x256 q8_0"]),
        (["mixtral", "--tokens", "7", "--with", "table"], ["mixtral q4_k/q6_k x7 table"]),
        (["growth"], ["qwen3-30b q4_k x4096", "qwen3-30b q4_k x40960"]),
        (["qwen3-30b fp8_channel x64"], ["qwen3-30b fp8_channel x64", "qwen3-30b q8_0 x64"]),
    ],
)
def test_rows_are_chosen_by_name_pattern_or_section(arguments, rows):
    assert planned(*arguments) == rows


def test_words_become_fields():
    case, _ = cases.parse("gemm 1x64x256 int4_packed f32 invariant group=32 scale_dtype=bf16")
    fields = 'dtype = "f32", format = "int4_packed", batch_invariant = true, group = 32, scale_dtype = "bf16"'
    assert case.spec() == f'gemm "product" {{ n = 64, k = 256, {fields} }}'


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("qwen", "no row matches qwen"),
        ("'router 16/2'", "needs --tokens"),
        ("'router 16/2 x1 fast'", "fast is none of"),
        ("router --tokens 0", "--tokens"),
        ("router --choose waves=2", "--choose takes"),
        ("router --device hip:1", "--device"),
    ],
)
def test_a_bad_line_of_a_plan_is_named(tmp_path, line, cause):
    path = tmp_path / "plan"
    path.write_text(f"\ufeff# first\r\n{line}\r\n")
    with pytest.raises(ValueError, match=f"plan:2: .*{cause}"):
        planned("--plan", path)


def test_choices_multiply_out():
    assert plan.candidates("a.x=1/2,b.y=3") == ["a.x=1,b.y=3", "a.x=2,b.y=3"]


def test_recorded_times_bind_on_their_own_card_alone():
    row = "qwen3-30b q4_k x1"
    assert bars.limits(row, "NVIDIA H200", 0, 0) == {"its bar": 14, "the release's": pytest.approx(14.008)}
    assert bars.limits(row, "NVIDIA H200", 10, 0) == {"its bar": 14, "the older build's": 10.3}
    assert bars.limits(row, "NVIDIA H100", 0, 0) == {}
    assert bars.limits(f"{row} table", "NVIDIA H100", 0, 10) == {f"1.03 x {row}": 10.3}


def test_a_cliff_is_held_against_every_larger_count():
    assert bars.cliffs({1: 10.9, 2: 11.5, 4: 10.8, 8: 10.0, 16: 30.0}) == {2: "15% slower than 8 tokens"}


@pytest.mark.parametrize(("script", "verdict"), [("100 102", "holds"), ("100 104", "MISSED")])
def test_a_row_is_held_to_the_older_build(suite, older, script, verdict):
    _, rows = suite(script, f"{ROUTER} x64", "--against", older.parent)
    assert columns(rows, "build", "verdict", "difference") == [(str(older), "", ""), ("", verdict, "equal")]
    assert [float(row["us"]) for row in rows] == pytest.approx(list(map(float, script.split())))


def test_a_build_is_not_compared_with_itself(suite, build_dir, tmp_path):
    copy = shutil.copy(build_dir / "wavesmith", tmp_path)
    assert "not compared with itself" in suite("1", f"{ROUTER} x1", "--against", copy, status=2)[0]


def test_a_fault_or_a_wrong_result_loses_one_row(suite):
    output, rows = suite("100 fault wrong 50", f"{ROUTER} x64", "--choose", "batch.waves=1/2/8", status=1)
    assert [row["verdict"] for row in rows] == ["", "FAILED", "WRONG", ""]
    assert f"best for {ROUTER} x64: 50.00 batch.waves=8" in output
    assert int(rows[-1]["registers"]) > 0


def test_results_that_are_not_finite_are_no_reference(suite, older):
    _, rows = suite("nan 5", f"{ROUTER} x64", "--against", older, status=1)
    assert columns(rows, "verdict", "difference", "first_us") == [("WRONG", "not finite", ""), ("", "", "")]


def test_a_spec_that_is_refused_does_not_stop_the_others(suite):
    output, rows = suite("5", "router 2/3 x1", f"{ROUTER} x1", status=1)
    assert sorted(columns(rows, "row", "verdict")) == [(f"{ROUTER} x1", ""), ("router 2/3", "FAILED")]
    assert "case.lua:1:" in output


def test_nothing_starts_after_the_deadline(suite):
    output, rows = suite("5", f"{ROUTER} x1", "--seconds", "0", status=1)
    assert "out of time with 1 cases left" in output
    assert not rows


def test_a_sweep_takes_both_sides_of_each_change_of_variant(suite):
    _, rows = suite("5", ROUTER, "--sweep")
    changes = [(a, b) for a, b in itertools.pairwise(rows) if a["variant"] != b["variant"]]
    assert changes
    assert all(int(b["tokens"]) == int(a["tokens"]) + 1 for a, b in changes)
    assert (rows[0]["tokens"], rows[-1]["tokens"]) == ("1", "8192")


def test_registers_need_no_gpu(suite):
    _, rows = suite("fault", f"{ROUTER} x1", "--build-only", "gfx1100")
    assert not rows[0]["us"]
    assert int(rows[0]["registers"]) > 0


def test_the_simulator_runs_a_layer_and_names_its_launches(suite, spec):
    path = spec("""moe "layer" { hidden = 128, intermediate = 128, router = { experts = 4, k = 2 },
                                 formats = { gate = "q8_0", up = "q8_0", down = "fp8_block" } }""")
    output, (row,) = suite("fault", path, "--tokens", "2", "--steps", "--device", "sim:gfx1100")
    assert "no measure of a GPU" in output
    assert not row["verdict"]
    assert len(row["steps"].split()) == len(row["registers"].split("/")) > 1


@pytest.mark.full
@pytest.mark.download
def test_pytorch_serves_each_kind_of_row(root, monkeypatch):
    python = root / ".tools/torch/bin/python"
    if not python.exists():
        pytest.skip("this machine has no PyTorch in .tools/torch")
    monkeypatch.setenv("PYTHONPATH", str(root / "bench"))
    with contextlib.closing(Worker([python, root / "tests/bench/peer_on_cpu.py"], 60)) as peer:
        assert peer.greeting["launch_us"] == 2000
        for kind, shape in {"router": (16, 2), "gemm": (32, 64), "layer": (64, 32, 4, 2)}.items():
            assert peer.ask(kind=kind, shape=shape, tokens=3)["us"] > 0


def test_measured_times_are_set_beside_modelled_ones(suite, root, tmp_path, cache):
    suite("10", f"{ROUTER} x1,64")
    command = [
        sys.executable,
        root / "bench/model_error.py",
        tmp_path / "results.csv",
        "gfx1100",
        "--cache",
        cache,
    ]
    _, *rows, summary = subprocess.check_output(command, text=True).splitlines()
    for measured, modelled, ratio in (map(float, row.split()[-3:]) for row in rows):
        assert (measured, ratio) == (10, pytest.approx(modelled / 10, abs=0.011))
    assert summary.startswith("2 rows")
