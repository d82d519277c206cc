"""Loads a layer's experts from a safetensors checkpoint."""

import os
from pathlib import Path
from typing import Any

import torch

from wavesmith import pytorch
from wavesmith._command import import_spec
from wavesmith._files import OTHERS, LayerFiles
from wavesmith._kernel import Kernel, load
from wavesmith._native import BadArgument
from wavesmith._packing import Planes, unpack
from wavesmith._signature import Tensor
from wavesmith._tensors import dtype_of, torch_device, type_name

__all__ = ["load_experts", "load_layer"]

MATRICES = ("gate", "up", "down", "shared_gate", "shared_up", "shared_down")
# What a plane holds where it changes nothing. The kernel may then lack it.
NEUTRAL = {"_zero": 8, "_global": 1, "_bias": 0}
FP8_BLOCK = 128


def read_matrix(files: LayerFiles, codes: Tensor, expert: int | None) -> Planes:
    prefix, _, matrix = codes.name.rpartition("_")
    fused = f"{prefix}_gate_up" if prefix else "gate_up"
    if matrix == "down" or fused not in files.matrices:
        return unpack(files.matrix(codes.name, expert), codes.type)
    if codes.type == "fp8_block" and (files.alternating or codes.shape[-2] % FP8_BLOCK):
        raise BadArgument(f"{files.name}: gate and up share blocks of scales, which no kernel reads")

    def half(plane: torch.Tensor) -> torch.Tensor:
        which = ("gate", "up").index(matrix)
        return plane[which::2] if files.alternating else plane.chunk(2)[which]

    planes = unpack(files.matrix(fused, expert), codes.type)
    return {end: half(plane) if plane.numel() > 1 else plane for end, plane in planes.items()}


def convert(files: LayerFiles, value: torch.Tensor, tensor: Tensor, shape: tuple[int, ...]) -> torch.Tensor:
    if value.numel() == 1 and len(shape) <= 1 and tensor.name.endswith(("_scale", "_global")):
        value = value.squeeze().expand(shape)  # one for a whole matrix
    if value.shape != shape:
        sizes = f"the shape {list(value.shape)}, and the kernel needs {list(shape)}"
        raise BadArgument(f"{files.name}: {tensor.name} has {sizes}")
    converted = value.to(dtype_of(tensor))
    if tensor.name.endswith("_scale") and not torch.equal(converted.to(value.dtype), value):
        cause = f"{tensor.name} is {value.dtype}, and would be rounded to the kernel's {tensor.type}"
        raise BadArgument(f"{files.name}: {cause}; see the spec's scale_dtype")
    return converted


def read_planes(files: LayerFiles, tensors: dict[str, Tensor], name: str, expert: int | None) -> Planes:
    """One expert's part of the matrix `name` and of its planes, by the kernel's names."""
    planes, result = read_matrix(files, tensors[name], expert), {}
    for end in ("", "_scale", *NEUTRAL):
        if tensor := tensors.get(name + end):
            if end == "_bias" and end not in planes:
                raise BadArgument(f"{files.name} has no {tensor.name}, which the kernel needs")
            shape = tensor.shape if expert is None else tensor.shape[1:]
            value = planes[end] if end in planes else torch.full(shape, NEUTRAL[end])
            result[tensor.name] = convert(files, value, tensor, shape)
        elif end in planes and (planes[end] != NEUTRAL[end]).any():
            raise BadArgument(f"{files.name} has a {name}{end}, and the kernel has none")
    return result


def load_experts(
    folder: str | os.PathLike[str], layer: int, kernel: Kernel, first_expert: int = 0
) -> dict[str, torch.Tensor]:
    """Gives every weight that an `experts` or `moe` kernel takes, by name and on its device.

    A kernel for fewer experts than the layer has gets those from `first_expert` on.
    """
    files, device = LayerFiles(Path(folder), layer), torch_device(kernel.device)
    tensors = {tensor.name: tensor for tensor in kernel.signature.tensors}
    if "up" not in tensors or first_expert < 0:
        raise kernel.signature.refuse("loading needs an `experts` or `moe` kernel, and a first_expert from 0")
    experts = range(first_expert, first_expert + tensors["up"].shape[0])

    singles: Planes = {}
    stacks: dict[str, list[torch.Tensor]] = {}  # with a part for each expert
    for name in filter(tensors.__contains__, OTHERS):
        part = slice(experts.start, experts.stop) if name == "expert_scale" else slice(None)
        singles[name] = convert(files, files.other(name)[part], tensors[name], tensors[name].shape)
    for name in filter(tensors.__contains__, MATRICES):
        if name.startswith("shared_"):
            singles |= read_planes(files, tensors, name, None)
            continue
        for expert in experts:
            for plane, value in read_planes(files, tensors, name, expert).items():
                stacks.setdefault(plane, []).append(value)

    result = {name: value.contiguous().to(device, copy=True) for name, value in singles.items()}
    for name, values in stacks.items():
        if tensors[name].is_table:
            copies = [value.contiguous().to(device, copy=True) for value in values]
            result[name] = pytorch.pointer_table(kernel, name, copies)
        else:
            result[name] = torch.stack(values).to(device)
    return result


def load_layer(
    folder: str | os.PathLike[str], layer: int, dtype: torch.dtype = torch.float32, device: Any = None
) -> tuple[Kernel, dict[str, torch.Tensor]]:
    """Imports a checkpoint, and gives a layer's `moe` kernel and its weights. `dtype` is that of x and y."""
    with_dtype = (
        "local define = moe; local function moe(name) return function(fields) "
        f'fields.dtype = "{type_name(dtype)}"; return define(name)(fields) end end '
    )
    kernel = load(with_dtype + import_spec(folder), device=device, layer=layer)
    return kernel, load_experts(folder, layer, kernel)
