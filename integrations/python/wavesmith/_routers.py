"""Makes the choice of transformers' routers, which is many launches of PyTorch's, with one `router` kernel."""

import functools
from typing import Any

import torch
from torch.nn.functional import linear

from wavesmith import pytorch
from wavesmith._device import open_device
from wavesmith._loaded import load_once
from wavesmith._tensors import device_name, type_name

# The experts, k, and whether the weights are renormalised; then the groups, those kept, and the scale.
Rule = tuple[int, int, bool] | tuple[int, int, bool, int, int, float]
Routed = tuple[torch.Tensor, torch.Tensor, torch.Tensor]


@functools.cache
def load_router(device: str, dtype: torch.dtype, rule: Rule) -> str:
    experts, k, renormalize, *grouped = rule
    fields = f"renormalize = {str(renormalize).lower()}"
    if grouped:
        groups, kept, scale = grouped
        fields = f'score = "sigmoid", select_bias = true, scale = {float(scale)}'
        fields += ", renormalize = { epsilon = 1e-20 }" if renormalize else ""
        fields += f", groups = {{ count = {groups}, keep = {kept} }}" if kept < groups else ""
    spec = f'router "route" {{ experts = {experts}, k = {k}, logits_dtype = "{type_name(dtype)}", {fields} }}'
    return load_once(spec, None, open_device(device)).key


@torch.compiler.assume_constant_result
def router_key(device: torch.device, dtype: torch.dtype, rule: Rule) -> str:
    return load_router(device_name(device), dtype, rule)


def choose(rule: Rule, logits: torch.Tensor, *bias: torch.Tensor) -> Routed:
    """The logits, the weights and the ids. The last two have the types that `experts` reads."""
    shape = logits.shape[0], rule[1]
    ids, weights = logits.new_empty(shape, dtype=torch.int32), logits.new_empty(shape, dtype=torch.float32)
    pytorch.call_op(router_key(logits.device, logits.dtype, rule), [logits, *bias], [ids, weights], [])
    return logits, pytorch.without_gradient(weights, [logits]), ids


def by_softmax(router: Any, x: torch.Tensor) -> Routed:
    """A softmax over the best k is a softmax over all, renormalised."""
    rule = router.num_experts, router.top_k, bool(getattr(router, "norm_topk_prob", True))
    return choose(rule, linear(x, router.weight, getattr(router, "bias", None)))


def by_softmax_ids_first(router: Any, x: torch.Tensor) -> Routed:
    logits, weights, ids = by_softmax(router, x)
    return ids, weights, logits.float()


def by_sigmoid_in_groups(router: Any, x: torch.Tensor) -> Routed:
    groups = router.num_group, router.topk_group, router.routed_scaling_factor
    rule = router.num_experts, router.top_k, bool(router.norm_topk_prob), *groups
    return choose(rule, linear(x.float(), router.weight.float()), router.e_score_correction_bias.float())


CLASSES = {
    by_softmax: """FlexOlmoTopKRouter GptOssTopKRouter MellumTopKRouter MiniMaxTopKRouter MixtralTopKRouter
        OlmoeTopKRouter Qwen2MoeTopKRouter Qwen3MoeTopKRouter Qwen3NextTopKRouter Qwen3VLMoeTextTopKRouter
        Qwen3OmniMoeThinkerTextTopKRouter Qwen3_5MoeTopKRouter Qwen4ExpTextTopKRouter""",
    by_softmax_ids_first: "GraniteMoeTopKRouter GraniteMoeSharedTopKRouter GraniteMoeHybridTopKRouter",
    by_sigmoid_in_groups: """DeepseekV3TopkRouter DeepseekV32TopkRouter Dots1TopkRouter ExaoneMoeTopkRouter
        Glm4MoeTopkRouter Glm4MoeLiteTopkRouter Glm4vMoeTextTopkRouter Glm5NextTextTopkRouter
        GlmMoeDsaTopkRouter HYV4TopkRouter KimiLinearTopkRouter MiMoV2FlashTopkRouter NemotronHTopkRouter
        SolarOpenTopkRouter""",
}
FORWARDS = {name: forward for forward, names in CLASSES.items() for name in names.split()}


def forward(router: Any, config: Any, hidden_states: torch.Tensor) -> Any:
    # transformers' own experts need i64 ids.
    if config._experts_implementation != "wavesmith":
        return type(router).forward(router, hidden_states)
    return FORWARDS[type(router).__name__](router, hidden_states.reshape(-1, hidden_states.shape[-1]))


def take_routers(model: torch.nn.Module) -> int:
    """Has Wavesmith choose the experts too, wherever it runs them, and gives the count of routers it took.

    It leaves a router of a class that it does not know, and one whose `forward` has been replaced.
    """
    taken = 0
    for block in model.modules():
        config = getattr(getattr(block, "experts", None), "config", None)
        for router in block.children() if config else ():
            kind = type(router)
            is_known = kind.__name__ in FORWARDS and kind.__module__.startswith("transformers.models.")
            if is_known and "forward" not in vars(router):
                router.forward = functools.partial(forward, router, config)
                taken += 1
    return taken
