"""Launches a kernel on PyTorch's tensors. Every eager call comes through here, so it is written for speed."""

from array import array
from collections.abc import Mapping
from typing import Any

import torch

# torch.compile's own code checks and allocates with these, in a third of the time that the public calls take.
from torch._C._dynamo.guards import TensorGuards, _empty_strided_cpu, _empty_strided_cuda

from wavesmith._loaded import WORDS_PER_TENSOR, Loaded
from wavesmith._signature import Signature
from wavesmith._tensors import byte_strides, check, dtype_of, torch_device

MOST_KEYS, MOST_PLANS_PER_KEY = 8192, 4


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
        self.may_overlap = self.tokens > 0 and any(name in tensors for name in self.outputs)
        self.words = array("q")  # with the pointers left to fill in
        self.pointer_places: dict[str, int] = {}
        self.left_off: list[tuple[str, Any, Any, torch.dtype]] = []  # with the shape and the strides
        for tensor in signature.tensors:
            self.pointer_places[tensor.name] = len(self.words)
            if tensor.name in tensors:
                self.words.extend([0, *byte_strides(signature, tensor.name, tensors[tensor.name])])
            else:
                self.words.extend([0, 0, 0])
                like = torch.empty(tensor.shape_for(self.tokens), device="meta")
                self.left_off.append((tensor.name, tuple(like.shape), like.stride(), dtype_of(tensor)))


plans: dict[tuple[Any, ...], list[Plan]] = {}


def refuse_overlap(signature: Signature, pointers: "array[int]") -> None:
    for tensor, pointer in zip(signature.tensors, pointers, strict=True):
        if tensor.is_written and pointers.count(pointer) > 1:
            raise signature.refuse(f"{tensor.name} is an output, and shares its memory with another tensor")


def launch(kernel: Loaded, tensors: dict[str, torch.Tensor], scalars: bytes) -> dict[str, torch.Tensor]:
    """Adds the outputs that were left off to `tensors`, and gives all the outputs."""
    key = (kernel, tensors[kernel.first].shape, *tensors)
    for plan in plans.get(key, ()):
        if plan.fits(*tensors.values()):
            break
    else:
        if len(plans) >= MOST_KEYS:
            plans.clear()
        plan = Plan(kernel, tensors)
        plans[key] = [plan, *plans.get(key, ())][:MOST_PLANS_PER_KEY]
    gpu, allocate = plan.gpu, plan.allocate
    if gpu is not None and gpu != torch._C._cuda_getDevice():
        with torch.cuda.device(gpu):
            return launch(kernel, tensors, scalars)

    for name, shape, strides, dtype in plan.left_off:
        tensors[name] = allocate(shape, strides, dtype)
    # The allocator gives this out again only to work that is queued later on the same stream.
    scratch = allocate(plan.scratch_shape, (1,), torch.uint8)
    words, places = plan.words[:], plan.pointer_places
    for name, tensor in tensors.items():
        words[places[name]] = tensor.data_ptr()
    if plan.may_overlap:
        refuse_overlap(kernel.signature, words[::WORDS_PER_TENSOR])
    stream = 0 if gpu is None else torch._C._cuda_getCurrentRawStream(gpu)
    kernel.launch(plan.tokens, words, scalars, scratch.data_ptr(), plan.scratch_shape[0], stream)
    return {name: tensors[name] for name in plan.outputs}
