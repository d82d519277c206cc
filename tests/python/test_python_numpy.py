"""The package without PyTorch."""

import json
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import gguf
import numpy as np
import pytest
import wavesmith as ws
from python_rig import (
    DEVICE,
    PLAIN_BOUND,
    QUANTISED_BOUND,
    ROUTER,
    E,
    H,
    error,
    experts_spec,
    matrices,
    moe_spec,
    normal,
    route,
    routed_tokens,
    swiglu_experts,
)

Q8_0 = gguf.GGMLQuantizationType.Q8_0
LOGITS = normal(0, 5, 8)


@pytest.fixture(scope="module")
def router():
    return ws.load(ROUTER, device=DEVICE)


@pytest.fixture(scope="module")
def layer():
    return ws.load(
        moe_spec('layers = { 1, 3 }, formats = { gate = "q8_0", up = "q8_0", down = "bf16" }'),
        "layer",
        DEVICE,
    )


@pytest.fixture(scope="module")
def weights():
    """As the kernel takes them, and their values."""
    kinds = {"gate": Q8_0, "up": Q8_0, "down": gguf.GGMLQuantizationType.BF16}
    stored = {name: gguf.quantize(matrix, kinds[name]) for name, matrix in matrices().items()}
    values = {name: gguf.dequantize(blocks, kinds[name]) for name, blocks in stored.items()}
    return stored | {"down": stored["down"].view(np.uint16), "router": normal(9, E, H)}, values


def assert_routed(out, logits=LOGITS):
    ids, weights = route(logits)
    np.testing.assert_array_equal(out["ids"], ids)
    np.testing.assert_allclose(out["weights"], weights, rtol=1e-5)


@pytest.mark.parametrize("tokens", [1, 40])
def test_a_layer_agrees_with_f64(layer, weights, tokens):
    stored, values = weights
    x = normal(tokens, tokens, H)
    out = layer(x=x, **stored)
    assert list(out) == ["y", "ids", "weights"]
    ids, shares = route(x @ stored["router"].T)
    np.testing.assert_array_equal(out["ids"], ids)
    assert error(out["y"], swiglu_experts(x, ids, shares, **values)) < QUANTISED_BOUND


def test_beta_adds_to_the_callers_own_y(layer, weights):
    x, y = normal(1, 3, H), normal(2, 3, 2 * H)
    expected = y.copy()
    expected[:, ::2] = 0.5 * y[:, ::2] + layer(x=x, **weights[0])["y"]
    part = y[:, ::2]
    assert layer(x=x, y=part, beta=0.5, **weights[0])["y"] is part
    np.testing.assert_allclose(y, expected, atol=1e-5)


def test_a_table_is_built_from_a_stack_and_first_expert_shifts_the_ids():
    kernel, tokens = ws.load(experts_spec('addressing = "table"'), device=DEVICE), routed_tokens(4)
    y = kernel(**tokens, **matrices(), first_expert=1)["y"]
    assert error(y, swiglu_experts(**tokens | {"ids": tokens["ids"] - 1}, **matrices())) < PLAIN_BOUND


def test_no_tokens_give_empty_outputs(router):
    assert {name: array.shape for name, array in router(logits=LOGITS[:0]).items()} == {
        "ids": (0, 2),
        "weights": (0, 2),
    }


@pytest.mark.parametrize(
    "logits", [np.asfortranarray(LOGITS), LOGITS.astype(">f4"), LOGITS[::-1], LOGITS[:, ::-1]]
)
def test_any_order_of_elements_or_bytes_is_read(router, logits):
    assert_routed(router(logits=logits), logits)


def test_the_signature_gives_the_arrays_shapes(layer):
    tensors = {tensor.name: tensor for tensor in layer.signature.tensors}
    assert (tensors["x"].shape, tensors["x"].dtypes) == ((-1, H), ("float32",))
    assert (tensors["gate"].type, tensors["gate"].shape, tensors["gate"].dtypes) == (
        "q8_0",
        (E, 32, 68),
        ("uint8",),
    )
    assert dict(layer.signature.scalars) == {"beta": float, "first_expert": int}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x": np.zeros((2, H))}, "x is float64, and its type f32 needs float32"),
        ({"x": normal(0, H)}, r"x has the shape \[64\], and needs \[tokens, 64\]"),
        ({"x": normal(0, 2, H + 1)}, r"x has the shape \[2, 65\], and needs \[2, 64\]"),
        ({"x": [[0.0] * H]}, "x is a list"),
        ({"x": None}, "x is missing"),
        ({"up": None}, "up is missing"),
        ({"up": np.zeros((E, 32, H), np.uint8)}, r"up has the shape \[6, 32, 64\], and needs \[6, 32, 68\]"),
        ({"y": normal(0, 3, H)}, r"y has the shape \[3, 64\]"),
        ({"y": np.broadcast_to(np.float32(0), (2, H))}, "y is an output, and is read-only"),
        ({"gates": normal(0, 1)}, "no tensor or scalar gates; there are x, router, gate"),
        ({"beta": 1}, "beta scales y, which is missing"),
        ({"first_expert": 1.5}, "first_expert is 1.5, and needs a 32-bit int"),
        ({"first_expert": 2**31}, "first_expert is 2147483648"),
    ],
)
def test_a_wrong_argument_is_named(layer, weights, change, message):
    arguments = {"x": normal(0, 2, H), **weights[0], **change}
    with pytest.raises(ws.BadArgument, match=message):
        layer(**{name: value for name, value in arguments.items() if value is not None})


def test_a_kernel_loads_from_each_kind_of_source(wavesmith, tmp_path):
    spec, bundle = tmp_path / "{é}.lua", tmp_path / "{é}.wsb"
    spec.write_bytes(b"\xef\xbb\xbf-- \xc3\xa9\r\n" + ROUTER.encode())
    wavesmith("build", spec, "-o", tmp_path, "--target", "jit")
    for source in (spec, str(spec), bundle, str(bundle), bundle.read_bytes()):
        assert_routed(ws.load(source, "route", DEVICE)(logits=LOGITS))


def test_a_layer_chooses_its_kernel():
    spec = ROUTER + moe_spec('layers = { 1, 3 }, formats = { gate = "q8_0", up = "q8_0", down = "bf16" }')
    assert ws.load(spec, device=DEVICE, layer=3).signature.name == "layer"
    with pytest.raises(ws.BadArgument, match="no kernel serves layer 2"):
        ws.load(spec, device=DEVICE, layer=2)


@pytest.mark.parametrize(
    ("arguments", "kind", "message"),
    [
        (['\nrouter "r" { experts = 80, k = 80 }'], ws.BadArgument, ":2: .*k = 80"),
        ([ROUTER + "\0 error()"], ws.BadArgument, "the spec holds a NUL"),
        ([ROUTER, "rout"], ws.BadArgument, "rout"),
        ([ROUTER + ROUTER.replace('"route"', '"other"')], ws.BadArgument, "name one of the kernels: .*other"),
        ([b"no bundle"], ws.BadArgument, "bundle"),
        (["missing.wsb"], FileNotFoundError, "missing.wsb"),
        ([ROUTER, None, "gpu"], ws.BadArgument, '"gpu" is not a device'),
        ([ROUTER, None, "hip:99"], ws.Unavailable, "(?i)hip"),
    ],
)
def test_a_failed_load_gives_its_cause(monkeypatch, arguments, kind, message):
    monkeypatch.setenv("WAVESMITH_DEVICE", DEVICE)
    with pytest.raises(kind, match=message):
        ws.load(*arguments)


def test_what_a_spec_prints_is_a_warning():
    with pytest.warns(UserWarning, match="look here"):
        ws.load('print("look here") ' + ROUTER, device=DEVICE)


def test_threads_share_a_kernel(router):
    batches = [normal(seed, seed + 1, 8) for seed in range(16)]
    with ThreadPoolExecutor(4) as pool:
        for logits, out in zip(batches, pool.map(lambda logits: router(logits=logits), batches), strict=True):
            assert_routed(out, logits)


def test_a_kernel_is_pickled_as_its_source(router):
    assert_routed(pickle.loads(pickle.dumps(router))(logits=LOGITS))


def test_import_gives_a_spec_or_the_commands_refusal(tmp_path):
    keys = {"hidden_size": 64, "intermediate_size": 32, "num_hidden_layers": 2}
    keys |= {"model_type": "mixtral", "num_local_experts": 4, "num_experts_per_tok": 2}
    (tmp_path / "config.json").write_text(json.dumps(keys))
    assert 'down = "q8_0"' in ws.import_spec(tmp_path, "q8_0")
    (tmp_path / "config.json").write_text(json.dumps(keys | {"model_type": "unheard_of"}))
    with pytest.raises(ws.BadArgument, match="unheard_of"):
        ws.import_spec(tmp_path / "config.json")


def test_the_manuals_first_example_runs(root, capsys):
    exec((root / "docs/python.md").read_text().split("```python")[1].split("```")[0], {})  # noqa: S102
    assert capsys.readouterr().out == "(5, 64) (5, 2)\n"


def test_the_package_has_the_command_and_imports_no_pytorch(packages):
    def python(*arguments):
        environment = {**os.environ, "PYTHONPATH": str(packages)}
        return subprocess.run(
            [sys.executable, *arguments], env=environment, capture_output=True, text=True, check=False
        )

    assert ws.__version__ in python("-m", "wavesmith", "--version").stdout
    assert python("-m", "wavesmith", "no-such-command").returncode == 2
    assert python("-c", "import sys, wavesmith; print('torch' in sys.modules)").stdout == "False\n"
