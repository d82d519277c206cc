"""The example programs, as `make` builds them."""

import os
import re
import subprocess
import sys

import gguf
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


def test_expert_cache(build_dir):
    """Four slots serve a prompt that needs 16 experts, and then tokens that need two."""
    done = run(build_dir / "examples/expert_cache", build_dir / "examples/expert_cache.wsb", "sim:gfx1100")
    lines = [line.split() for line in done.stdout.splitlines()]
    assert [(int(line[1]), int(line[3])) for line in lines] == [(4, 16), (1, 0), (1, 1), (1, 2), (1, 0)]
    _, weights = softmax_of_best(-np.arange(16.0), 2)
    for line, (tokens, first) in zip(lines, [(8, 0), (1, 14), (1, 15), (1, 3), (1, 15)]):
        x = 1 + np.arange(tokens) / 4
        ids = (first + 2 * np.arange(tokens)[:, None] + [0, 1]) % 16
        expected = (ids + 1) @ weights * x * x / (1 + np.exp(-x))
        np.testing.assert_allclose(np.array(line[5:], float), expected, rtol=1e-2)


def test_the_manuals_run_of_a_layer(root, build_dir, tmp_path):
    (script,) = re.findall(r"```sh\n(python3 .*?)```", (root / "docs/cli.md").read_text(), re.DOTALL)
    (tmp_path / "examples").symlink_to(root / "examples")
    path = os.pathsep.join([str(build_dir), os.path.dirname(sys.executable), os.environ["PATH"]])
    subprocess.run(["sh", "-ec", script], cwd=tmp_path, env={**os.environ, "PATH": path}, check=True)

    x, router, gate, up, down = (
        np.load(tmp_path / f"{name}.npy") for name in ("x", "router", "gate", "up", "down")
    )
    got = {name: np.load(tmp_path / f"results/{name}.npy") for name in ("y", "ids", "weights")}
    for token, row in enumerate(x):
        ids, weights = softmax_of_best(router @ row, 2)
        g, u = gate[ids] @ row, up[ids] @ row
        y = np.einsum("e,ehi,ei->h", weights, down[ids], g / (1 + np.exp(-g)) * u)
        assert got["ids"][token].tolist() == ids.tolist()
        np.testing.assert_allclose(got["weights"][token], weights, rtol=1e-4)
        assert np.linalg.norm(got["y"][token] - y) < 1e-2 * np.linalg.norm(y)


def test_gguf_layer_asks_the_bundle_for_the_layers_kernel(wavesmith, build_dir, tmp_path):
    """The router of layer n sends every token to expert n + 1."""
    writer = gguf.GGUFWriter(tmp_path / "model.gguf", "any")
    writer.add_array("tokens", ["a", "bc"])
    for layer, dtype in enumerate([np.float32, np.float16]):
        writer.add_tensor(f"blk.{layer}.ffn_gate_inp.weight", np.zeros((4, 32), np.float32))
        writer.add_tensor(f"blk.{layer}.ffn_gate_inp.bias", np.eye(4, dtype=np.float32)[layer + 1])
        for name in ("gate", "up", "down"):
            writer.add_tensor(f"blk.{layer}.ffn_{name}_exps.weight", np.ones((4, 32, 32), dtype))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    (tmp_path / "model.lua").write_text("""
    for layer, format in ipairs { "f32", "f16" } do
      moe("layer_" .. format) {
        layers = { layer - 1 }, hidden = 32, intermediate = 32, router = { experts = 4, k = 1, logit_bias = true },
        formats = { gate = format, up = format, down = format },
      }
    end""")
    wavesmith("build", tmp_path / "model.lua", "-o", tmp_path, "--target", "gfx1100", "--sources-only")
    example = [build_dir / "examples/gguf_layer", tmp_path / "model.gguf", tmp_path / "model.wsb"]
    assert re.findall(r"experts (\d)", run(*example, "1", "sim:gfx1100").stdout) == ["2"] * 16
    assert "no kernel has this layer" in run(*example, "2", "sim:gfx1100", status=1).stderr
    example[1].write_bytes(example[1].read_bytes()[:200])
    assert "cut short" in run(*example, "1", "sim:gfx1100", status=1).stderr


def test_graph_captures_the_first_launch_on_its_own_stream(build_dir, tmp_path):
    """The mock runs no kernel, but aborts on a load, an allocation, a wait or another stream in a capture."""
    log = tmp_path / "log"
    run(build_dir / "tests/graph", build_dir / "examples/model.wsb", MOCK_DEVICES="gfx1201", MOCK_LOG=log)
    load, launch, *replays = log.read_text().splitlines()
    assert load == "load 0 gfx1201"
    assert replays == [launch.replace("launch 0", "replay")] * 3


def test_demo(wavesmith, root, build_dir, tmp_path):
    wavesmith("build", root / "specs/demo.lua", "-o", tmp_path, "--target", "gfx1201", "--sources-only")
    done = run(build_dir / "examples/demo", tmp_path / "demo.wsb", "sim:gfx1201")
    errors = [float(error) for error in re.findall(r"relative error (\S+)", done.stdout)]
    assert len(errors) == 2
    assert all(0 < error < 2.5e-2 for error in errors)
