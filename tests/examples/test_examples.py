"""The example programs, as `make` builds them."""

import os
import re
import subprocess

import numpy as np
import pytest

pytestmark = pytest.mark.sanitize


def run(*command, status=0, **variables):
    environment = {**os.environ, **variables}
    done = subprocess.run(command, capture_output=True, text=True, env=environment, check=False)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def columns(text, *numbers):
    return np.array([[float(line.split()[i]) for i in numbers] for line in text.splitlines()]).T


def softmax_of_best(logits, k):
    ids = np.argsort(-logits)[:k]
    return ids, np.exp(logits[ids]) / np.exp(logits[ids]).sum()


@pytest.mark.parametrize("chip", ["gfx1100", "gfx942", "gfx1036"])
def test_route(build_dir, chip):
    done = run(build_dir / "examples/route", build_dir / "examples/model.wsb", f"sim:{chip}")
    ids, weights = softmax_of_best(np.arange(128) * 37 % 128 / 8, 8)
    np.testing.assert_allclose(columns(done.stdout, 1, 3), [ids, weights], rtol=0, atol=1e-6)


def test_route_says_why_it_fails(build_dir, tmp_path):
    done = run(build_dir / "examples/route", tmp_path / "absent.wsb", status=1)
    assert "absent.wsb" in done.stderr
    assert not done.stdout


def test_embedded(build_dir):
    first, second, y = columns(run(build_dir / "examples/embedded", "sim:gfx1100").stdout, 1, 3, 5)
    for token, x in enumerate([-1, 0.5, 2]):
        ids, weights = softmax_of_best(x * np.arange(4.0), 2)
        assert [first[token], second[token]] == ids.tolist()
        assert y[token] == pytest.approx(weights @ (ids + 1) * x * x / (1 + np.exp(-x)), rel=1e-2)


def test_graph_captures_the_first_launch_on_its_own_stream(build_dir, tmp_path):
    """The mock runs no kernel, but aborts on a load, an allocation, a wait or another stream in a capture."""
    log = tmp_path / "log"
    run(build_dir / "tests/graph", build_dir / "examples/model.wsb", MOCK_DEVICES="gfx1201", MOCK_LOG=log)
    load, launch, *replays = log.read_text().splitlines()
    assert load == "load 0 gfx1201"
    assert replays == [launch.replace("launch 0", "replay")] * 3


def test_demo(wavesmith, root, build_dir, tmp_path):
    wavesmith("build", root / "specs/demo.lua", "-o", tmp_path, "--target", "gfx1100")
    done = run(build_dir / "examples/demo", tmp_path / "demo.wsb", "sim:gfx1100")
    errors = [float(error) for error in re.findall(r"relative error (\S+)", done.stdout)]
    assert len(errors) == 2
    assert all(0 < error < 2.5e-2 for error in errors)
