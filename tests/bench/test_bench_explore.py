"""bench/explore.py, and with PyTorch the scripts' whole path on the fake GPU."""

import csv
import dataclasses
import json
import os
import subprocess
import sys

import cases
import plans
import pytest
from results import Row

ROUTER = 'router "route" { experts = 16, k = 2 }'


@pytest.fixture
def plan(tmp_path):
    def write(*items):
        path = tmp_path / "a plan.json"
        path.write_text("\ufeff" + json.dumps(items, indent=1).replace("\n", "\r\n"))
        return path

    return write


@pytest.fixture
def script(root):
    def run(name, *args, status=0, **variables):
        command = [sys.executable, root / "bench" / name, *args]
        done = subprocess.run(
            command, capture_output=True, text=True, env=os.environ | variables, check=False
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done

    return run


@pytest.fixture
def fake_gpu(root):
    pytest.importorskip("torch")
    return {"PYTHONPATH": f"{root}/bench:{root}/tests/bench/fake_gpu"}


def test_lists_multiply_out_after_the_default(plan):
    choices = [{"a": {"x": [1, 2], "y": 3}, "b": {"z": [4, 5]}}, {"c": {"x": 6}}]
    (item,) = plans.read(plan({"spec": cases.HEADLINE.name, "tokens": 8, "choices": choices}))
    assert (item.spec, item.tokens) == (cases.HEADLINE.spec, [8])
    product = [{"a": {"x": x, "y": 3}, "b": {"z": z}} for x in (1, 2) for z in (4, 5)]
    assert item.candidates == [{}, *product, {"c": {"x": 6}}]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"spec": None}, 'needs a "spec"'),
        ({"spec": "Qwen"}, "one of: router 512/10"),
        ({"tokens": [1, 0]}, "tokens takes whole numbers from 1"),
        ({"token": 1}, "unknown field token"),
        ({"choices": {"a": 1}}, "a choice looks like"),
        ({"choices": {"a": {"x": 1.5}}}, "a.x takes whole numbers"),
    ],
)
def test_a_bad_plan_names_the_item_and_the_cause(plan, change, cause):
    good = {"spec": ROUTER, "tokens": 1}
    with pytest.raises(ValueError, match=f"item 2: .*{cause}"):
        plans.read(plan(good, good | change))


def test_build_only_lists_registers_and_goes_on_after_a_refusal(plan, script):
    path = plan(
        {"spec": 'router "bad" { experts = 2, k = 3 }', "tokens": 1}, {"spec": ROUTER, "tokens": [1, 999]}
    )
    lines = script("explore.py", path, "--build-only", "gfx1100", status=1).stdout.splitlines()
    assert lines[2].startswith("  FAILED to build default: case.lua:1:")
    assert [line.split()[0] for line in lines[4:6]] == ["1", "999"]
    assert all(int(line.split()[3].removeprefix("r")) > 0 for line in lines[4:6])


@pytest.mark.full
def test_a_candidate_that_kills_the_worker_loses_one_row(plan, script, fake_gpu):
    tiled = 'router "route" {{ experts = 16, k = 2, tile = {{ rows_per_wave = 4, waves = {} }} }}'.format
    layer = """moe "layer" { hidden = 256, intermediate = 256, router = { experts = 4, k = 2 },
                             formats = { gate = "q4_k", up = "mxfp4", down = "fp8_block" } }"""
    path = plan(
        {"spec": tiled(1), "tokens": 1},
        {"spec": tiled(2), "tokens": 1, "steps": True},
        {"spec": layer, "tokens": 1},
    )
    fake = fake_gpu | {"FAKE_GPU_FAULT": tiled(1)}
    output = script(
        "explore.py", path, "--device", "sim:gfx1100", "--patience", "600", status=1, **fake
    ).stdout
    assert "FAILED at 1 tokens, default: the worker died" in output
    assert output.count(" ref ") == 2
    assert "[step=" in output


SMALL_SUITE = """
import sys, cases, suite
cases.MODELS["small"] = (256, 256, 4, 2)
cases.CEILING_SIZES = (16, 1024)
small = (cases.router(16, 2), cases.gemm(16, 64, "f16"), cases.moe("small", "q4_k"))
cases.BARS = {"small": [cases.Bar(case, 2, 1) for case in small]}
sys.exit(suite.main())
"""


@pytest.mark.full
def test_the_suite_times_each_operation_beside_pytorch(fake_gpu, tmp_path):
    options = ("small", "--device", "sim:gfx1100", "--patience", "600", "-o", tmp_path / "results.csv")
    subprocess.run([sys.executable, "-c", SMALL_SUITE, *options], env=os.environ | fake_gpu, check=True)
    rows = list(csv.DictReader((tmp_path / "results.csv").read_text().splitlines()))
    assert len(rows) == 3
    assert all(float(row[name]) > 0 for row in rows for name in ("wavesmith_us", "pytorch_us", "floor_us"))


@pytest.mark.full
def test_a_chart_names_the_card_and_the_peers(script, tmp_path):
    pytest.importorskip("matplotlib")
    with (tmp_path / "results.csv").open("w") as file:
        table = csv.DictWriter(file, [field.name for field in dataclasses.fields(Row)])
        table.writeheader()
        table.writerows(
            vars(Row("A card", "sweep", "A layer q4_k", t, t, 3 * t, None, t / 2)) for t in (1, 8)
        )
    script("charts.py", tmp_path / "results.csv")
    chart = (tmp_path / "a-layer-q4_k.svg").read_text()
    assert all(text in chart for text in ("A layer q4_k on A card", "PyTorch (bf16)", "floor"))
    assert "ggml" not in chart
