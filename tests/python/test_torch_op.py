"""Kernels on PyTorch's tensors: eager, traced and captured."""

import pytest
import torch
import wavesmith as ws
from python_rig import (
    DEVICE,
    PLAIN_BOUND,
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
from torch._subclasses import FakeTensorMode
from wavesmith import pytorch

pytestmark = [pytest.mark.full, pytest.mark.download]

PLACE = torch.device("cpu" if DEVICE.startswith("sim:") else DEVICE.replace("hip", "cuda"))
needs_gpu = pytest.mark.skipif(PLACE.type == "cpu", reason="needs a GPU, which WAVESMITH_TEST_DEVICE names")


def tensors(arrays):
    return {name: torch.from_numpy(array).to(PLACE) for name, array in arrays.items()}


def tokens(count, seed=0):
    return torch.from_numpy(normal(seed, count, H)).to(PLACE, torch.bfloat16)


@pytest.fixture(scope="module")
def layer():
    formats = '{ gate = "bf16", up = "bf16", down = "bf16" }'
    return ws.load(moe_spec(f'dtype = "bf16", formats = {formats}'), device=DEVICE)


@pytest.fixture(scope="module")
def weights():
    rounded = {name: matrix.bfloat16() for name, matrix in tensors(matrices()).items()}
    return rounded | tensors({"router": normal(9, E, H)})


@pytest.mark.parametrize("count", [1, 40])
def test_a_layer_agrees_with_f64(layer, weights, count):
    out = layer(x=tokens(count), **weights)
    assert [tensor.dtype for tensor in out.values()] == [torch.bfloat16, torch.int32, torch.float32]
    arrays = {name: tensor.float().cpu().numpy() for name, tensor in {"x": tokens(count), **weights}.items()}
    ids, shares = route(arrays["x"] @ arrays.pop("router").T)
    assert out["ids"].tolist() == ids.tolist()
    assert (
        error(out["y"].float().cpu().numpy(), swiglu_experts(ids=ids, weights=shares, **arrays)) < PLAIN_BOUND
    )


def test_views_are_used_where_they_lie(layer, weights):
    expected = layer(x=tokens(3), **weights)["y"]
    alternating = torch.stack([weights["gate"], weights["up"]], dim=2)
    wide = torch.cat([tokens(3), torch.ones_like(expected), tokens(3)], dim=1)
    views = {
        "gate": alternating[:, :, 0],
        "up": alternating[:, :, 1],
        "x": wide[:, :H],
        "y": wide[:, H : 2 * H],
    }
    assert layer(**weights | views)["y"] is views["y"]
    assert torch.equal(wide, torch.cat([tokens(3), expected, tokens(3)], dim=1))


def test_no_tokens_give_empty_outputs(layer, weights):
    assert layer(x=tokens(0), **weights)["y"].shape == (0, H)


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("x", torch.Tensor.float, "x is float32, and its type bf16 needs bfloat16"),
        ("x", lambda x: x[None], r"x has the shape \[1, 2, 64\]"),
        ("x", lambda x: x[:1].expand(2, H), r"x has the strides \[0, 1\]"),
        ("down", lambda down: down.mT, r"down has the shape \[6, 32, 64\], and needs \[6, 64, 32\]"),
        ("down", lambda down: down.mT.contiguous().mT, "down has the strides .* contiguous"),
        ("up", lambda up: up.to("meta"), "up is on meta, and the kernel needs it on"),
        ("router", lambda router: router.cpu().numpy(), "router is a ndarray"),
    ],
)
def test_a_wrong_tensor_is_named(layer, weights, name, change, message):
    arguments = {"x": tokens(2), **weights}
    layer(**arguments)
    with pytest.raises(ws.BadArgument, match=message):
        layer(**arguments | {name: change(arguments[name])})


def test_an_output_cannot_be_the_input(layer, weights):
    x = tokens(2)
    with pytest.raises(ws.BadArgument, match="y is an output, and shares its memory"):
        layer(x=x, y=x, **weights)


def test_a_backward_pass_fails_and_does_not_pass_over_the_kernel(layer, weights):
    x = tokens(2).requires_grad_()
    with pytest.raises(ws.Error, match="no gradient"):
        (x + layer(x=x, **weights)["y"]).sum().backward()


def test_a_table_finds_experts_anywhere_and_skips_an_absent_one():
    kernel, given = ws.load(experts_spec('addressing = "table"'), device=DEVICE), routed_tokens(9)
    tables = {
        name: pytorch.pointer_table(kernel, name, [None, *(expert.clone() for expert in stack[1:])])
        for name, stack in tensors(matrices()).items()
    }
    expected = swiglu_experts(**given | {"weights": given["weights"] * (given["ids"] != 0)}, **matrices())
    assert error(kernel(**tensors(given), **tables)["y"].cpu().numpy(), expected) < PLAIN_BOUND
    with pytest.raises(ws.BadArgument, match="gate is float32, and its type pointer_table needs int64"):
        kernel(**tensors(given | matrices()))
    with pytest.raises(ws.BadArgument, match=r"up\[0\] has the shape \[64, 32\]"):
        pytorch.pointer_table(kernel, "up", tensors(matrices())["down"])


def test_fake_tensors_give_shapes_and_launch_nothing(layer, weights):
    with FakeTensorMode(allow_non_fake_inputs=True):
        x = torch.empty(1000, H, dtype=torch.bfloat16, device=PLACE)
        assert layer(x=x, **weights)["ids"].shape == (1000, 2)
        with pytest.raises(ws.BadArgument, match="x is float32"):
            layer(x=x.float(), **weights)


def test_the_op_passes_pytorchs_own_checks(layer, weights):
    inputs = [tokens(3), *(weights[name] for name in ("router", "gate", "up", "down"))]
    outputs = list(layer(x=inputs[0], **weights).values())
    torch.library.opcheck(torch.ops.wavesmith.launch.default, (layer._loaded.key, inputs, outputs, [0.5, 0]))


def block(layer, weights):
    """Work before and after the kernel, and a second call that adds to a tensor in place."""

    def run(x):
        y = layer(x=x * 2, **weights)["y"] * 0.5
        layer(x=x, y=y, beta=1.0, **weights)
        return y

    return run


@torch.no_grad()
def test_one_compiled_graph_serves_every_token_count(layer, weights):
    run = block(layer, weights)
    compiled = torch.compile(run, fullgraph=True, dynamic=True)
    assert torch.equal(compiled(tokens(3)), run(tokens(3)))
    with torch.compiler.set_stance("fail_on_recompile"):
        assert torch.equal(compiled(tokens(40)), run(tokens(40)))


def test_compiling_names_a_wrong_tensor(layer, weights):
    with pytest.raises(Exception, match="x is float32, and its type bf16"):
        torch.compile(lambda x: layer(x=x, **weights), fullgraph=True, backend="eager")(tokens(2).float())


@needs_gpu
def test_a_call_is_queued_on_the_current_stream(layer, weights):
    x, later = tokens(4), tokens(4, seed=1)
    expected = layer(x=later, **weights)["y"]
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(100_000_000)
        y = layer(x=x.copy_(later), **weights)["y"]
        assert not torch.cuda.current_stream().query()
    torch.cuda.synchronize()
    assert torch.equal(y, expected)


@needs_gpu
@pytest.mark.parametrize("count", [2, 77])
def test_a_captured_graph_replays_on_other_inputs(layer, weights, count):
    run, x, graph = block(layer, weights), tokens(count), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = run(x)
    for seed in (1, 2):
        x.copy_(tokens(count, seed))
        graph.replay()
        assert torch.equal(y, run(x))


@needs_gpu
@torch.no_grad()
def test_the_compilers_own_graphs_replay(layer, weights):
    run = block(layer, weights)
    compiled = torch.compile(run, fullgraph=True, mode="reduce-overhead")
    for seed in range(4):
        assert torch.equal(compiled(tokens(2, seed)), run(tokens(2, seed)))
    assert not torch._dynamo.utils.counters["inductor"]["cudagraph_skips"]


@needs_gpu
def test_a_call_leaves_only_its_outputs_allocated_and_refuses_host_tensors(layer, weights):
    x, before = tokens(40), torch.cuda.memory_allocated()
    layer(x=x, **weights)
    assert torch.cuda.memory_allocated() == before
    with pytest.raises(ws.BadArgument, match="x is on cpu"):
        layer(x=x.cpu(), **weights)
    assert pytorch.device_name(PLACE) == DEVICE
