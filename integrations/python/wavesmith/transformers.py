"""Importing this module gives transformers `experts_implementation="wavesmith"`."""

import functools
import operator
from typing import Any

import torch
from transformers.integrations.moe import ALL_EXPERTS_FUNCTIONS

from wavesmith import pytorch
from wavesmith._device import open_device
from wavesmith._loaded import load_once
from wavesmith._native import BadArgument
from wavesmith._routers import take_routers
from wavesmith._tensors import device_name, type_name

__all__ = ["take_routers"]

# By the name of the module's `act_fn`, and whether it has a gate.
ACTIVATIONS = {
    ("silu", True): "swiglu",
    ("SiLU", True): "swiglu",
    ("SiLUActivation", True): "swiglu",
    ("GELUTanh", True): "geglu",
    ("NewGELUActivation", True): "geglu",
    ("ReLUSquaredActivation", False): "relu2",
}
# The classes with an `_apply_gate` of their own: the activation, and the attribute that has its limit.
CLAMPED = {
    "DeepseekV4Experts": ("swiglu_clamp", "limit"),
    "Glm5NextTextExperts": ("swiglu_clamp", "swiglu_limit"),
    "GptOssExperts": ("swiglu_oai", "limit"),
    "HYV4Experts": ("swiglu_clamp", "swiglu_limit"),
    "MiniMaxM3VLExperts": ("swiglu_oai", "swiglu_limit"),
}
OAI_ALPHA = 1.702


@torch.compiler.assume_constant_result
def name_of(definition: Any) -> str:
    """Of a class or a function. A method goes by its class."""
    return str(definition.__qualname__.removesuffix("._apply_gate"))


def activation_of(experts: Any) -> tuple[str, float | None]:
    """With its limit."""
    owner, act_fn = name_of(type(experts)._apply_gate), getattr(experts, "act_fn", torch.nn.functional.silu)
    function = name_of(type(act_fn) if isinstance(act_fn, torch.nn.Module) else act_fn)
    plain = ACTIVATIONS.get((function, experts.has_gate))
    alpha = getattr(experts, "alpha", getattr(experts, "swiglu_alpha", OAI_ALPHA))
    if owner == "_default_apply_gate" and plain:
        return plain, None
    if owner in CLAMPED and plain == "swiglu" and alpha == OAI_ALPHA:
        return CLAMPED[owner][0], getattr(experts, CLAMPED[owner][1])
    raise BadArgument(
        f"no kernel has the activation of {type(experts).__name__}: {function}, gated by {owner}"
    )


def as_rows(experts: Any, matrix: torch.Tensor) -> torch.Tensor:
    """[experts, rows, columns]. A transposed parameter is stored anew, once, keeping its shape and values."""
    if not experts.is_transposed:
        return matrix
    if matrix.stride(1) != 1:
        if torch.compiler.is_compiling():
            raise BadArgument(f"call the model once before compiling it, to lay out {type(experts).__name__}")
        with torch.inference_mode(matrix.is_inference()):
            matrix.data = matrix.data.mT.contiguous().mT
    return matrix.mT


def first_stage(experts: Any, rows: torch.Tensor) -> list[torch.Tensor]:
    """Views of the gate's rows and of the up's, which transformers keeps together."""
    if not experts.has_gate:
        return [rows]
    return list(rows.chunk(2, dim=1)) if experts.is_concatenated else [rows[:, 0::2], rows[:, 1::2]]


@functools.cache
def load_experts(
    device: str,
    dtypes: tuple[torch.dtype, torch.dtype],
    sizes: tuple[int, int, int, int],
    activation: tuple[str, float | None],
    biases: bool,
) -> str:
    dtype, format = map(type_name, dtypes)
    (experts, hidden, intermediate, k), (name, limit) = sizes, activation
    matrices = ("up", "down") if name == "relu2" else ("gate", "up", "down")
    formats = ", ".join(f'{matrix} = "{format}"' for matrix in matrices)
    spec = f"""experts "experts" {{
      experts = {experts}, k = {k}, hidden = {hidden}, intermediate = {intermediate},
      dtype = "{dtype}", formats = {{ {formats} }}, biases = {str(biases).lower()},
      activation = "{name}", limit = {"nil" if limit is None else float(limit)},
    }}"""
    return load_once(spec, None, open_device(device)).key


@torch.compiler.assume_constant_result
def kernel_key(device: torch.device, *fields: Any) -> str:
    """Loads the kernel. torch.compile calls this while it traces, and keeps only the result."""
    return load_experts(device_name(device), *fields)


def experts_forward(
    self: Any, hidden_states: torch.Tensor, top_k_index: torch.Tensor, top_k_weights: torch.Tensor
) -> torch.Tensor:
    if getattr(self, "has_post_expert_norm", False):
        raise BadArgument(f"{type(self).__name__} norms each expert's result, which no kernel does")
    first = "gate_up_proj" if self.has_gate else "up_proj"
    down = as_rows(self, self.down_proj)
    inputs = [hidden_states.contiguous(), top_k_index.int().contiguous(), top_k_weights.float().contiguous()]
    inputs += [*first_stage(self, as_rows(self, getattr(self, first))), down]
    if self.has_bias:
        biases = [*first_stage(self, getattr(self, first + "_bias")), self.down_proj_bias]
        inputs += [bias.float().contiguous() for bias in biases]

    # A symbolic size becomes a constant when it is used as an index.
    sizes = tuple(operator.index(size) for size in (*down.shape, top_k_index.shape[-1]))
    dtypes = hidden_states.dtype, down.dtype
    key = kernel_key(hidden_states.device, dtypes, sizes, activation_of(self), self.has_bias)
    y = torch.empty_like(inputs[0])
    pytorch.call_op(key, inputs, [y], [])
    return pytorch.without_gradient(y, inputs)


ALL_EXPERTS_FUNCTIONS.register("wavesmith", experts_forward)
