"""Runs a layer with transformers' own modelling code, and gives its weights under a `moe`'s names."""

import copy
import re

import torch
from transformers import AutoConfig, AutoModel, Qwen3OmniMoeThinkerTextModel

# Attention is never run, but its sizes must suit the small width.
ATTENTION = {"num_attention_heads": 4, "num_key_value_heads": 4, "mamba_n_heads": 4}
VOCABULARY = 64

# The end of a parameter's name, and the tensor that it is. "gate_up" is split afterwards.
SHARED = r"shared_(?:experts?|mlp)\."
NAMES = {
    r"(?:gate|router)(?:\.wg|\.proj)?\.weight": "router",
    r"router\.bias": "logit_bias",
    r"e_score_correction_bias|expert_bias": "bias",
    r"per_expert_scale": "expert_scale",
    r"experts\.(\w+)_proj(_bias)?": r"\1\2",
    r"shared_expert_gate\.weight": "shared_mix",
    SHARED + r"(\w+)_proj\.weight": r"shared_\1",
    SHARED + r"input_linear\.weight": "shared_gate_up",
    SHARED + r"output_linear\.weight": "shared_down",
}


def load_config(keys):
    keys = copy.deepcopy(keys)
    model = keys.get("thinker_config", keys)
    model.get("text_config", model).update(ATTENTION)
    return AutoConfig.for_model(keys.pop("model_type"), **keys)


def sparse_layers(config):
    """The decoder layers that have experts, by index. They hold no memory yet."""
    with torch.device("meta"):
        if hasattr(config, "thinker_config"):
            config.thinker_config.text_config._experts_implementation = "eager"
            model = Qwen3OmniMoeThinkerTextModel(config.thinker_config.text_config).eval()
        else:
            model = AutoModel.from_config(config, experts_implementation="eager").eval()
    layers = next(
        module.layers
        for module in getattr(model, "language_model", model).modules()
        if hasattr(module, "layers")
    )
    return {i: layer for i, layer in enumerate(layers) if any(hasattr(m, "experts") for m in layer.modules())}


class Layer:
    """The modules of a decoder layer's MoE part, with random weights that bf16 holds exactly."""

    def __init__(self, decoder_layer):
        self.block = next(module for module in decoder_layer.modules() if hasattr(module, "experts"))
        self.router = self.block.gate if hasattr(self.block, "gate") else self.block.router
        self.is_gemma = self.block is decoder_layer
        self.transposed = type(self.block.experts).__name__.startswith(("GptOss", "Llama4"))
        self.is_latent = isinstance(getattr(self.block, "fc1_latent_proj", None), torch.nn.Linear)
        self.beside = getattr(decoder_layer, "shared_mlp", None)
        parts = (
            {"router": self.router, "experts": self.block.experts} if self.is_gemma else {"block": self.block}
        )
        self.parts = torch.nn.ModuleDict(parts | ({"shared_mlp": self.beside} if self.beside else {}))
        self.parts.to_empty(device="cpu").float()
        for name, tensor in self.parts.state_dict().items():
            tensor.copy_(self.random_like(name, tensor))

    def random_like(self, name, tensor):
        if name.endswith("tid2eid"):
            return torch.randint(len(self.router.weight), tensor.shape)
        # Gate and up are large, so that the clamps bite.
        size = 4 if re.search("up_proj|gate_proj|input_linear", name) else 1
        size *= 0.125 if tensor.dim() > 1 or re.search("correction_bias|expert_bias", name) else 1
        return (torch.randn(tensor.shape) * size).bfloat16()

    def tensors(self):
        found = {}
        for name, tensor in self.parts.state_dict().items():
            for pattern, ours in NAMES.items():
                if match := re.search(rf"\.?\b(?:{pattern})$", name):
                    stored_transposed = self.transposed and tensor.dim() == 3
                    found[match.expand(ours)] = (
                        tensor.transpose(1, 2) if stored_transposed else tensor.squeeze(0)
                    )
        for name in [name for name in found if "gate_up" in name]:
            both = found.pop(name)
            alternating = "logit_bias" in found
            halves = (both[:, 0::2], both[:, 1::2]) if alternating else both.chunk(2, dim=-2)
            found[name.replace("gate_up", "gate")], found[name.replace("gate_up", "up")] = halves
        return {name: t for name, t in found.items() if not (self.is_latent and name.startswith("shared"))}

    def run(self, x):
        """Gives the kernel's inputs for `x`, and the model's ids and result."""
        seen = {}
        self.router.register_forward_hook(lambda module, inputs, output: seen.update(routed=output))
        inputs = {"x": x}
        if self.is_gemma:
            self.router.proj.register_forward_pre_hook(lambda module, args: inputs.update(router_x=args[0]))
            _, weights, ids = self.router(x)
            y = self.block.experts(x, ids, weights)
        elif hasattr(self.router, "tid2eid"):
            tokens = torch.randint(VOCABULARY, (1, len(x)))
            inputs["ids"] = self.router.tid2eid[tokens[0]].int()
            y = self.block(x[None], tokens)
        else:
            y = self.block(x[None])
        y = (y[0] if isinstance(y, tuple) else y).reshape(x.shape)
        if self.is_latent:
            inputs = {"x": self.block.fc1_latent_proj(x), "router_x": x}
        # Llama 4's router gives a score for each expert, which is 0 but for the chosen.
        ids = next((t for t in seen["routed"] if not t.is_floating_point()), None)
        ids = seen["routed"][0].nonzero()[:, 1].reshape(len(x), -1) if ids is None else ids
        return inputs, ids, y + self.beside(x) if self.beside else y

    def finish(self, x, y):
        """What the spec's comment leaves to the engine."""
        return self.block.fc2_latent_proj(y) + self.block.shared_experts(x) if self.is_latent else y
