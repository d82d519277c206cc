"""Checkpoints as their exporters write them, through `import` and a kernel, against their values in f64."""

import json
import re

import numpy as np
import pytest
import torch
import wavesmith as ws
from exporters import EXPORTERS
from python_rig import DEVICE, PLAIN_BOUND, QUANTISED_BOUND, error, normal, route, swiglu_experts
from safetensors.torch import load_file, save_file
from tiny_models import tiny_model
from wavesmith import checkpoint

pytestmark = [pytest.mark.full, pytest.mark.download]

HIDDEN, WIDTH, EXPERTS, K = 256, 128, 4, 2
SHAPES = {"gate": (WIDTH, HIDDEN), "up": (WIDTH, HIDDEN), "down": (HIDDEN, WIDTH)}
CONFIG = {
    "model_type": "qwen3_moe",
    "hidden_size": HIDDEN,
    "moe_intermediate_size": WIDTH,
    "num_experts": EXPERTS,
    "num_experts_per_tok": K,
    "norm_topk_prob": True,
    "num_hidden_layers": 1,
    "torch_dtype": "bfloat16",
}
BLOCK = "model.layers.0.mlp"
# Between them, these have every way of naming and laying out the tensors.
LAYOUTS = ["mixtral", "qwen2_moe", "qwen3_vl_moe", "deepseek_v3", "deepseek_v4", "gpt_oss", "llama4"]
LAYOUTS += ["granitemoeshared", "minimax_m2", "nemotron_nano", "ernie4_5_moe", "gemma4", "hunyuan_v1_moe"]
LAYOUTS += ["lfm2_moe"]


def write(folder, exporter):
    """Writes a checkpoint in two files. Gives the router, and the matrices' values."""
    quantization, export = EXPORTERS[exporter]
    torch.manual_seed(0)
    router = torch.randn(EXPERTS, HIDDEN).mul(0.1).bfloat16()
    tensors, values = {f"{BLOCK}.gate.weight": router}, {name: [] for name in SHAPES}
    for expert in range(EXPERTS):
        for name, shape in SHAPES.items():
            stored, value = export(*shape)
            tensors |= {
                f"{BLOCK}.experts.{expert}.{name}_proj.{end}": t.contiguous() for end, t in stored.items()
            }
            values[name].append(value.double().numpy())
    files = {name: f"model-{index % 2}.safetensors" for index, name in enumerate(tensors)}
    for file in set(files.values()):
        save_file({name: tensors[name] for name in tensors if files[name] == file}, folder / file)
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": files}))
    (folder / "config.json").write_text(json.dumps(CONFIG | quantization))
    return router.float().numpy(), values


def run(kernel, weights, /, **inputs):
    place = weights["up"].device
    return kernel(**{name: torch.as_tensor(value).to(place) for name, value in inputs.items()}, **weights)[
        "y"
    ].cpu()


def experts_kernel(format, fields="", experts=EXPERTS):
    formats = ", ".join(f'{name} = "{format}"' for name in SHAPES)
    sizes = f"experts = {experts}, k = {K}, hidden = {HIDDEN}, intermediate = {WIDTH}"
    return ws.load(f'experts "experts" {{ {sizes}, formats = {{ {formats} }}, {fields} }}', device=DEVICE)


@pytest.mark.parametrize("exporter", EXPORTERS)
def test_a_format_keeps_its_values(tmp_path, exporter):
    router, values = write(tmp_path, exporter)
    kernel, weights = checkpoint.load_layer(tmp_path, 0, device=DEVICE)
    x = normal(0, 4, HIDDEN)
    expected = swiglu_experts(x, *route(x @ router.T, K), **values)
    assert error(run(kernel, weights, x=x).numpy(), expected) < QUANTISED_BOUND


@pytest.mark.parametrize("family", LAYOUTS)
def test_a_family_loads_as_transformers_saves_it(tmp_path, family):
    model, layers = tiny_model(family, experts_implementation="eager")
    model.save_pretrained(tmp_path)
    kernel, weights = checkpoint.load_layer(tmp_path, max(layers), device=DEVICE)
    inputs, _, expected = layers[max(layers)].run(torch.randn(4, model.config.hidden_size))
    assert error(run(kernel, weights, **inputs).numpy(), expected.numpy()) < PLAIN_BOUND


@pytest.mark.parametrize("layout", ["Step", "Qwen3-VL"])
def test_published_stacks_load(tmp_path, layout):
    values = {name: torch.randn(EXPERTS, *shape).bfloat16() for name, shape in SHAPES.items()}
    if layout == "Step":
        tensors = {f"model.layers.0.moe.{name}_proj.weight": stack for name, stack in values.items()}
    else:
        stacks = {"gate_up": torch.cat([values["gate"], values["up"]], dim=1), "down": values["down"]}
        tensors = {f"{BLOCK}.experts.{name}_proj": stack.mT.contiguous() for name, stack in stacks.items()}
    tensors["mtp.layers.0.mlp.experts.down_proj"] = torch.zeros(1)
    save_file(tensors, tmp_path / "model.safetensors")
    (tmp_path / "config.json").write_text("{}")
    weights = checkpoint.load_experts(tmp_path, 0, experts_kernel("bf16"))
    assert all(torch.equal(weights[name].cpu(), stack) for name, stack in values.items())


def test_a_stack_may_have_one_scale_for_each_half(tmp_path):
    scales = torch.rand(EXPERTS, 2)
    tensors = {
        "gate_up_proj": torch.ones(EXPERTS, 2 * WIDTH, HIDDEN),
        "down_proj": torch.ones(EXPERTS, HIDDEN, WIDTH),
    }
    tensors = {name: stack.to(torch.float8_e4m3fn) for name, stack in tensors.items()}
    tensors |= {"gate_up_proj_weight_scale": scales, "down_proj_weight_scale": torch.tensor(0.25)}
    save_file({f"{BLOCK}.experts.{name}": t for name, t in tensors.items()}, tmp_path / "model.safetensors")
    (tmp_path / "config.json").write_text("{}")
    weights = checkpoint.load_experts(tmp_path, 0, experts_kernel("fp8_channel"))
    assert torch.equal(weights["gate_scale"].cpu(), scales[:, :1].expand(-1, WIDTH))
    assert torch.equal(weights["up_scale"].cpu(), scales[:, 1:].expand(-1, WIDTH))
    assert (weights["down_scale"] == 0.25).all()


def test_gpt_oss_has_stacks_of_blocks_whose_gate_and_up_alternate(tmp_path):
    from transformers.integrations.mxfp4 import convert_moe_packed_tensors

    model, layers = tiny_model("gpt_oss", experts_implementation="eager")
    tensors, experts = model.state_dict(), layers[0].block.experts
    for index in layers:
        for name in ("down_proj", "gate_up_proj"):
            count, columns, rows = tensors.pop(f"layers.{index}.mlp.experts.{name}").shape
            blocks = torch.randint(256, (count, rows, columns // 32, 16), dtype=torch.uint8)
            scales = torch.randint(121, 125, blocks.shape[:-1], dtype=torch.uint8)
            tensors[f"layers.{index}.mlp.experts.{name}_blocks"] = blocks
            tensors[f"layers.{index}.mlp.experts.{name}_scales"] = scales
            if index == 0:
                getattr(experts, name).copy_(convert_moe_packed_tensors(blocks, scales))
    save_file(tensors, tmp_path / "model.safetensors")
    config = model.config.to_dict() | {"quantization_config": {"quant_method": "mxfp4"}}
    (tmp_path / "config.json").write_text(json.dumps(config))

    kernel, weights = checkpoint.load_layer(tmp_path, 0, device=DEVICE)
    inputs, _, expected = layers[0].run(torch.randn(4, model.config.hidden_size))
    assert error(run(kernel, weights, **inputs).numpy(), expected.numpy()) < QUANTISED_BOUND


@pytest.mark.parametrize("addressing", ["stride", "table"])
def test_a_rank_loads_its_slice(tmp_path, addressing):
    router, values = write(tmp_path, "bf16")
    kernel = experts_kernel("bf16", f'addressing = "{addressing}"', experts=2)
    weights, x = checkpoint.load_experts(tmp_path, 0, kernel, first_expert=1), normal(0, 4, HIDDEN)
    ids, shares = route(x @ router.T, K)
    expected = swiglu_experts(x, ids - 1, shares, **{name: stack[1:3] for name, stack in values.items()})
    assert error(run(kernel, weights, x=x, ids=ids - 1, weights=shares).numpy(), expected) < PLAIN_BOUND
    with pytest.raises(ws.BadArgument, match="gate of expert 4 is missing"):
        checkpoint.load_experts(tmp_path, 0, kernel, first_expert=3)


def test_fp8_with_powers_of_two_is_decoded_for_a_plain_kernel(tmp_path):
    _, values = write(tmp_path, "fp8 with powers of two")
    weights = checkpoint.load_experts(tmp_path, 0, experts_kernel("bf16"))
    for name, stack in values.items():
        np.testing.assert_array_equal(weights[name].double().cpu().numpy(), stack)


def change(folder, end, tensor):
    path, name = folder / "model-0.safetensors", f"{BLOCK}.experts.1.down_proj.{end}"
    for file in folder.glob("*.safetensors"):
        others = {key: value.clone() for key, value in load_file(file).items() if key != name}
        save_file(others | ({name: tensor} if file == path else {}), file)


@pytest.mark.parametrize(
    ("exporter", "format", "fields", "changed", "message"),
    [
        ("gptq", "int4_packed", "group = 64, zeros = true", ("g_idx", torch.arange(WIDTH) % 2), "desc_act"),
        ("awq", "int4_packed", "group = 64", None, "has a gate_zero, and the kernel has none"),
        ("awq", "int4_packed", "group = 32, zeros = true", None, "gate_scale has the shape [128, 4]"),
        ("awq", "int4_packed", 'group = 64, zeros = true, scale_dtype = "bf16"', None, "would be rounded"),
        ("awq", "bf16", "", None, "has no weight, but"),
        ("fp8 in blocks", "bf16", "", None, "is in FP8, which a kernel for unquantised weights would round"),
        ("bf16", "bf16", "", ("pre_quant_scale", torch.ones(WIDTH)), "down of expert 1 has pre_quant_scale"),
        ("bf16", "bf16", "", ("bias", torch.ones(HIDDEN)), "has a down_bias, and the kernel has none"),
        ("bf16", "bf16", "biases = true", None, "has no gate_bias"),
        ("bf16", "q8_0", "", None, "hold no q8_0"),
    ],
)
def test_what_a_kernel_cannot_read_is_refused_by_name(tmp_path, exporter, format, fields, changed, message):
    write(tmp_path, exporter)
    if changed:
        change(tmp_path, *changed)
    with pytest.raises(ws.BadArgument, match=re.escape(message)):
        checkpoint.load_experts(tmp_path, 0, experts_kernel(format, fields))


def test_a_missing_layer_and_a_cut_file_are_named(tmp_path):
    write(tmp_path, "bf16")
    with pytest.raises(ws.BadArgument, match="with a layer 7"):
        checkpoint.load_experts(tmp_path, 7, experts_kernel("bf16"))
    file = tmp_path / "model-1.safetensors"
    file.write_bytes(file.read_bytes()[:-100])
    with pytest.raises(ws.BadArgument, match="model-1.safetensors"):
        checkpoint.load_experts(tmp_path, 0, experts_kernel("bf16"))
