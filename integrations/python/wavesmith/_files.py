"""Finds one layer's tensors in a folder of safetensors files, under the names that model makers give them."""

import json
import re
from collections import defaultdict
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open

from wavesmith._native import BadArgument
from wavesmith._packing import FLOATS, Stored

MATRICES = {
    "gate_proj": "gate",
    "w1": "gate",
    "up_proj": "up",
    "w3": "up",
    "down_proj": "down",
    "w2": "down",
    "output_linear": "down",
    "gate_up_proj": "gate_up",
    "input_linear": "gate_up",
}
# These match what follows "layers.N.".
BLOCK = r"(?:\w+\.)?"
MATRIX = rf"(?P<matrix>{'|'.join(MATRICES)})(?:[._](?P<end>\w+))?"
ROUTED = re.compile(rf"(?:{BLOCK}experts(?:\.(?P<expert>\d+))?|moe|block_sparse_moe)\.{MATRIX}")
SHARED = re.compile(rf"{BLOCK}(?:shared_experts?|shared_mlp|share_expert)\.{MATRIX}")
OTHERS = {
    "router": rf"{BLOCK}(?:gate|router)(?:\.wg|\.proj|\.layer|\.gate)?\.weight",
    "logit_bias": rf"{BLOCK}(?:gate|router)\.bias",
    "bias": rf".*\.(?:e_score_correction_bias|expert_bias|router_bias)|{BLOCK}gate\.bias",
    "expert_scale": r".*\.per_expert_scale",
    "shared_mix": rf"{BLOCK}shared_expert_gate\.weight",
}
# Parts of a model that number layers of their own.
OTHER_STACKS = re.compile(r"mtp|nextn|dspark|draft|talker|visual|vision|audio|code2wav|vit")

# Families whose stacks are [experts, columns, rows] even quantised, and whose gate and up rows alternate.
TRANSPOSED = ("llama4", "llama4_text")
ALTERNATING = ("gpt_oss",)
PACKING_KEYS = ("checkpoint_format", "format", "packing_format")
TRUE_ZEROS = ("gptq_v2", "auto_round", "auto_round:gptqmodel")


def read_json(path: Path, **options: Any) -> dict[str, Any]:
    try:
        document: dict[str, Any] = json.loads(path.read_bytes(), **options)
    except ValueError as error:
        raise BadArgument(f"{path}: {error}") from None
    return document


def has_true_zeros(folder: Path) -> bool:
    """Whether GPTQ's zeros are stored as they are. That may be said at any depth, in any of several files."""
    said: list[Any] = []
    for path in [folder / "config.json", *folder.glob("quant*_config.json")]:
        read_json(path, object_hook=lambda keys: said.extend(keys.get(name) for name in PACKING_KEYS))
    return any(value in TRUE_ZEROS for value in said)


def read_layer(folder: Path, layer: int) -> dict[str, torch.Tensor]:
    """By what follows "layers.N.". The files are mapped, so a tensor is read only when it is used."""
    index = folder / "model.safetensors.index.json"
    pattern = re.compile(rf"((?:.*\.)?)layers\.{layer}\.(.+)")
    if index.is_file():
        files = {
            folder / file for name, file in read_json(index)["weight_map"].items() if pattern.match(name)
        }
    else:
        files = set(folder.glob("model*.safetensors"))
    tensors = {}
    for path in sorted(files):
        try:
            file = safe_open(path, "pt")
        except SafetensorError as error:
            raise BadArgument(f"{path}: {error}") from None
        for match in map(pattern.match, file.keys()):
            if match and not OTHER_STACKS.search(match[1]):
                if match[2] in tensors:
                    raise BadArgument(f"{folder} has two tensors named layers.{layer}.{match[2]}")
                tensors[match[2]] = file.get_tensor(match[0])
    if not tensors:
        raise BadArgument(f"{folder} has no safetensors file with a layer {layer}")
    return tensors


class LayerFiles:
    def __init__(self, folder: Path, layer: int) -> None:
        config = read_json(folder / "config.json")
        self.name = f"{folder}: layer {layer}"
        self.true_zeros = has_true_zeros(folder)
        self.alternating = config.get("model_type") in ALTERNATING
        self.tensors = read_layer(folder, layer)
        # By the kernel's name for the matrix, and by the expert, which is None for a stack or a shared one.
        self.matrices: dict[str, dict[int | None, dict[str, torch.Tensor]]] = defaultdict(dict)
        for name, tensor in self.tensors.items():
            if match := ROUTED.fullmatch(name) or SHARED.fullmatch(name):
                matrix = ("shared_" if match.re is SHARED else "") + MATRICES[match["matrix"]]
                expert = match.groupdict().get("expert")
                ends = self.matrices[matrix].setdefault(int(expert) if expert else None, {})
                ends[match["end"] or "weight"] = tensor
        self.transposed = config.get("model_type") in TRANSPOSED or self.has_transposed_shapes()

    def has_transposed_shapes(self) -> bool:
        """One family's checkpoints may come either way. A square matrix would not tell, but the pair does."""
        both, down = (self.matrices.get(name, {}).get(None, {}).get("weight") for name in ("gate_up", "down"))
        return (
            both is not None and down is not None and both.shape[-2:] == (down.shape[-1], 2 * down.shape[-2])
        )

    def other(self, name: str) -> torch.Tensor:
        """The router, or one of the vectors."""
        found = [tensor for key, tensor in self.tensors.items() if re.fullmatch(OTHERS[name], key)]
        if len(found) != 1 or found[0].dtype not in FLOATS:
            raise BadArgument(f"{self.name} needs one unquantised tensor for the kernel's {name}")
        return found[0] if name == "router" else found[0].flatten()

    def matrix(self, name: str, expert: int | None) -> Stored:
        """`expert` is None for a shared one."""
        place = f"{self.name}'s {name}" + ("" if expert is None else f" of expert {expert}")
        stored = self.matrices.get(name, {})
        if expert in stored:
            return Stored(place, dict(stored[expert]), self.true_zeros)
        stack = stored.get(None, {})
        if expert is None or expert >= max(
            (len(tensor) for tensor in stack.values() if tensor.ndim), default=0
        ):
            raise BadArgument(f"{place} is missing")
        ends = {end: tensor if tensor.numel() == 1 else tensor[expert] for end, tensor in stack.items()}
        if self.transposed:
            ends = {end: tensor.T if tensor.ndim == 2 else tensor for end, tensor in ends.items()}
        return Stored(place, ends, self.true_zeros)
