"""`experts_implementation="wavesmith"`, against transformers' own experts."""

import pytest
import torch
import wavesmith as ws
import wavesmith.transformers
from python_rig import DEVICE, PLAIN_BOUND, error
from tiny_models import FAMILIES, VOCABULARY, text_config, tiny_model
from transformers import AutoModelForCausalLM

pytestmark = [pytest.mark.full, pytest.mark.download]

PLACE = torch.device("cpu" if DEVICE.startswith("sim:") else DEVICE.replace("hip", "cuda"))
# transformers lacks the first two, and the others' experts do not go through its interface.
OUTSIDE = ("kimi_k3", "deepseek_v41", "llama4", "step3p7")
# `take_routers` leaves these.
OWN_ROUTERS = (
    "deepseek_v2",
    "deepseek_v4",
    "ernie4_5_moe",
    "gemma4",
    "hunyuan_v1_moe",
    "lfm2_moe",
    "minimax_m",
)


@pytest.fixture(autouse=True)
def device(monkeypatch):
    monkeypatch.setenv("WAVESMITH_DEVICE", DEVICE)


def prompt(length):
    return torch.randint(3, VOCABULARY, (1, length), generator=torch.Generator().manual_seed(0)).to(PLACE)


def causal_model(family, **changes):
    config = text_config(family)
    config.update({"initializer_range": 0.2, **changes})
    torch.manual_seed(0)
    return AutoModelForCausalLM.from_config(config, experts_implementation="wavesmith").to(PLACE).eval()


@pytest.mark.parametrize("family", [family for family in FAMILIES if family not in OUTSIDE])
def test_a_family_agrees_in_each_layer_and_at_the_end(family):
    model, layers = tiny_model(family, experts_implementation="wavesmith")
    model.to(PLACE)
    errors, routes = [], []

    def compare(experts, arguments, y):
        stock = type(experts).forward.__wrapped__(experts, *arguments)
        errors.append(error(y.cpu().numpy(), stock.cpu().numpy()))
        routes.append(arguments[1:])

    def results():
        return [
            model(prompt(length), use_cache=False).last_hidden_state[0].cpu().numpy() for length in (1, 40)
        ]

    hooks = [layer.block.experts.register_forward_hook(compare) for layer in layers.values()]
    ours = results()
    assert len(errors) == 2 * len(layers) > 0
    assert 0 < max(errors) < PLAIN_BOUND

    # Both runs take the same experts: a token whose scores nearly tie may choose others after a rounding.
    for hook, layer in zip(hooks, layers.values(), strict=True):
        hook.remove()
        layer.block.experts.register_forward_pre_hook(lambda _, arguments: (arguments[0], *routes.pop(0)))
    model.set_experts_implementation("eager")
    for y, stock in zip(ours, results(), strict=True):
        assert 0 < error(y, stock) < len(layers) * PLAIN_BOUND


@pytest.mark.parametrize("family", [family for family in FAMILIES if family not in OUTSIDE])
def test_a_taken_router_makes_the_stock_choice(family):
    model, layers = tiny_model(family, experts_implementation="wavesmith")
    model.to(PLACE)
    calls = []

    def by_expert(outputs):
        """The logits, and a row of every expert's weight for each token."""
        logits, weights, ids = outputs if outputs[0].is_floating_point() else outputs[::-1]
        return logits, torch.zeros_like(logits).scatter(1, ids.long(), weights)

    def compare(router, arguments, outputs):
        assert torch.int32 in [output.dtype for output in outputs]
        torch.testing.assert_close(by_expert(outputs), by_expert(type(router).forward(router, *arguments)))
        calls.append(router)

    taken = wavesmith.transformers.take_routers(model)
    assert taken == (0 if family.startswith(OWN_ROUTERS) else len(layers))
    assert wavesmith.transformers.take_routers(model) == 0
    for router in [module for module in model.modules() if "forward" in vars(module)]:
        router.register_forward_hook(compare)
    for length in (1, 40) if taken else ():
        model(prompt(length), use_cache=False)
    assert len(calls) == 2 * taken


@pytest.mark.parametrize("routers", [False, True])
def test_generate_gives_the_stock_tokens(routers):
    model = causal_model("qwen3_moe")
    assert not routers or wavesmith.transformers.take_routers(model)
    ours = model.generate(prompt(2), max_new_tokens=6, min_new_tokens=6, do_sample=False)
    model.set_experts_implementation("eager")
    assert torch.equal(ours, model.generate(prompt(2), max_new_tokens=6, min_new_tokens=6, do_sample=False))


@torch.no_grad()
@pytest.mark.parametrize("family", ["qwen3_moe", "deepseek_v3", "gpt_oss"])
@pytest.mark.parametrize("routers", [False, True])
def test_a_model_compiles_as_one_graph(family, routers):
    torch.compiler.reset()
    model = causal_model(family)
    assert not routers or wavesmith.transformers.take_routers(model)
    compiled = torch.compile(model, fullgraph=True, backend="aot_eager")
    if family == "gpt_oss":
        with pytest.raises(Exception, match="call the model once before compiling it"):
            compiled(prompt(2), use_cache=False)
        model(prompt(1))
    for length in (2, 3):
        logits = compiled(prompt(length), use_cache=False).logits
        torch.testing.assert_close(
            logits, model(prompt(length), use_cache=False).logits, atol=1e-3, rtol=1e-3
        )


def test_transposed_experts_are_saved_as_they_were(tmp_path):
    model = causal_model("gpt_oss")
    before = {name: tensor.clone() for name, tensor in model.state_dict().items()}
    with torch.inference_mode():
        model(prompt(1))
    model.save_pretrained(tmp_path)
    after = AutoModelForCausalLM.from_pretrained(tmp_path).state_dict()
    assert all(torch.equal(after[name], tensor.cpu()) for name, tensor in before.items())
    assert not any(parameter.is_inference() for parameter in model.parameters())


def test_training_fails_and_does_not_pass_over_the_experts():
    with pytest.raises(ws.Error, match="no gradient"):
        causal_model("qwen3_moe")(prompt(2)).logits.sum().backward()


def test_an_unknown_activation_is_refused_by_name():
    with pytest.raises(ws.BadArgument, match="Qwen3MoeExperts: GELUActivation"):
        causal_model("qwen3_moe", hidden_act="gelu")(prompt(1))


def test_a_norm_after_each_expert_is_refused():
    """Later releases of transformers have such models."""
    model = causal_model("qwen3_moe")
    model.model.layers[0].mlp.experts.has_post_expert_norm = True
    with pytest.raises(ws.BadArgument, match="norms each expert's result"):
        model(prompt(1))


def test_the_cpu_needs_the_simulator_to_be_asked_for(monkeypatch):
    monkeypatch.delenv("WAVESMITH_DEVICE")
    with pytest.raises(ws.BadArgument, match="no kernel runs on cpu"):
        causal_model("qwen3_moe").cpu()(prompt(1).cpu())
