"""Launches a kernel on PyTorch's tensors. Every eager call comes through here, so it is written for speed."""

from collections.abc import Mapping
from typing import Any

import torch

# torch.compile's own code checks and allocates with these, in a third of the time that the public calls take.
from torch._C._dynamo.guards import TensorGuards, _empty_strided_cpu, _empty_strided_cuda

from wavesmith._loaded import FIRST_TENSOR, SCRATCH, STREAM, Loaded
from wavesmith._tensors import byte_strides, check, dtype_of, torch_device

MOST_KEYS, MOST_PLANS_PER_KEY = 8192, 4
BYTE = torch.uint8


class Plan:
    """All that follows from the tensors' types, shapes, strides and devices. Making one checks them."""

    def __init__(self, kernel: Loaded, tensors: Mapping[str, torch.Tensor]) -> None:
        signature = kernel.signature
        signature.check_arguments(tensors, torch.Tensor)
        self.tokens = check(kernel, tensors)
        self.fits = TensorGuards(*tensors.values(), dynamic_dims_sizes=None, dynamic_dims_strides=None).check
        self.gpu = torch_device(kernel.device).index
        self.allocate = _empty_strided_cpu if self.gpu is None else _empty_strided_cuda
        self.scratch_shape = (kernel.scratch_size(self.tokens),)
        self.outputs = [tensor.name for tensor in signature.tensors if tensor.is_written]
        self.is_in_place = any(name in tensors for name in self.outputs)
        places: dict[str, int] = {}
        tensor_words: list[int] = []
        self.left_off: list[tuple[str, int, Any, Any, torch.dtype]] = []  # with the shape and the strides
        for tensor in signature.tensors:
            name = tensor.name
            places[name] = FIRST_TENSOR + len(tensor_words)
            if name in tensors:
                tensor_words += [0, *byte_strides(signature, name, tensors[name])]
            else:
                tensor_words += [0, 0, 0]
                like = torch.empty(tensor.shape_for(self.tokens), device="meta")
                self.left_off.append((name, places[name], tuple(like.shape), like.stride(), dtype_of(tensor)))
        # The pointers are left to fill in.
        self.words = kernel.call_words(self.tokens, tensor_words, self.scratch_shape[0])
        self.given_places = [(name, places[name]) for name in tensors]


plans: dict[tuple[Any, ...], list[Plan]] = {}


def add_plan(key: tuple[Any, ...], kernel: Loaded, tensors: Mapping[str, torch.Tensor]) -> Plan:
    if len(plans) >= MOST_KEYS:
        plans.clear()
    plan = Plan(kernel, tensors)
    plans[key] = [plan, *plans.get(key, ())][:MOST_PLANS_PER_KEY]
    return plan


def all_outputs(kernel: Loaded, plan: Plan, tensors: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    """In the signature's order. It refuses one that starts where another tensor does."""
    pointers = [tensor.data_ptr() for tensor in tensors.values()]
    outputs = {}
    for name in plan.outputs:
        outputs[name] = output = tensors[name]
        if plan.tokens and pointers.count(output.data_ptr()) > 1:
            raise kernel.signature.refuse(f"{name} is an output, and shares its memory with another tensor")
    return outputs


def launch(kernel: Loaded, tensors: dict[str, torch.Tensor], scalars: bytes) -> dict[str, torch.Tensor]:
    """Gives the outputs, and makes those that were left off."""
    key = (kernel, tensors[kernel.first].shape, *tensors)
    for plan in plans.get(key, ()):
        if plan.fits(*tensors.values()):
            break
    else:
        plan = add_plan(key, kernel, tensors)
    gpu, allocate, words = plan.gpu, plan.allocate, plan.words[:]
    if gpu is not None:
        if gpu != torch._C._cuda_getDevice():
            with torch.cuda.device(gpu):
                return launch(kernel, tensors, scalars)
        words[STREAM] = torch._C._cuda_getCurrentRawStream(gpu)

    for name, place in plan.given_places:
        words[place] = tensors[name].data_ptr()
    outputs = {}
    for name, place, shape, strides, dtype in plan.left_off:
        outputs[name] = output = allocate(shape, strides, dtype)
        words[place] = output.data_ptr()
    if plan.is_in_place:
        outputs = all_outputs(kernel, plan, tensors | outputs)
    # The allocator gives this out again only to work that is queued later on the same stream.
    scratch = allocate(plan.scratch_shape, (1,), BYTE)
    words[SCRATCH] = scratch.data_ptr()
    kernel.launch(words, scalars)
    return outputs
