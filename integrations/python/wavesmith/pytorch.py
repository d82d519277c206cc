"""A call on PyTorch's tensors, which are used where they lie, and the custom op `wavesmith::launch`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch._C import _len_torch_dispatch_stack
from torch.compiler import is_dynamo_compiling

from wavesmith._eager import launch
from wavesmith._kernel import Kernel
from wavesmith._loaded import BY_KEY, Loaded
from wavesmith._native import Error
from wavesmith._signature import Signature
from wavesmith._tensors import check, check_tensor, device_name, dtype_of, torch_device

__all__ = ["device_name", "pointer_table", "torch_device"]

TABLE_ALIGNMENT = 16


def pointer_table(kernel: Kernel, name: str, experts: Sequence[torch.Tensor | None]) -> torch.Tensor:
    """What a kernel with `addressing = "table"` takes as `name`. It keeps the experts' tensors alive.

    An expert whose `up` is None is skipped.
    """
    signature = kernel.signature
    tensor = next((tensor for tensor in signature.tensors if tensor.name == name and tensor.is_table), None)
    if tensor is None:
        raise signature.refuse(f"there is no table {name}")
    for index, expert in enumerate(experts):
        if expert is not None:
            part = replace(tensor, name=f"{name}[{index}]", shape=tensor.shape[1:])
            check_tensor(kernel._loaded, part, expert, 0)
            if not expert.is_contiguous() or expert.data_ptr() % TABLE_ALIGNMENT:
                raise signature.refuse(
                    f"{part.name} must be contiguous, at a multiple of {TABLE_ALIGNMENT} bytes"
                )
    pointers = [0 if expert is None else expert.data_ptr() for expert in experts]
    table = torch.tensor(pointers, dtype=torch.int64, device=torch_device(kernel.device))
    table.experts = list(experts)
    return table


def by_name(kernel: Loaded, inputs: list[torch.Tensor], outputs: list[torch.Tensor]) -> dict[str, Any]:
    return dict(zip(kernel.inputs_first, inputs + outputs, strict=True))


def real_op(key: str, inputs: list[torch.Tensor], outputs: list[torch.Tensor], scalars: list[float]) -> None:
    kernel = BY_KEY[key]
    tensors = by_name(kernel, inputs, outputs)
    values = {name: value for (name, _), value in zip(kernel.signature.scalars, scalars)}
    launch(
        kernel, tensors, kernel.signature.pack_scalars(tensors | values) if values else kernel.zero_scalars
    )


def fake_op(key: str, inputs: list[torch.Tensor], outputs: list[torch.Tensor], scalars: list[float]) -> None:
    check(BY_KEY[key], by_name(BY_KEY[key], inputs, outputs))


# Each list is in the signature's order.
torch.library.define(
    "wavesmith::launch", "(str key, Tensor[] inputs, Tensor(a!)[] outputs, Scalar[] scalars) -> ()"
)
torch.library.impl("wavesmith::launch", "default", real_op)
torch.library.register_fake("wavesmith::launch", fake_op)


def is_traced() -> bool:
    return bool(is_dynamo_compiling() or _len_torch_dispatch_stack())


def call_op(key: str, inputs: list[torch.Tensor], outputs: list[torch.Tensor], scalars: list[float]) -> None:
    """PyTorch's dispatcher would double an eager call's time, so only a tracer's calls go through it."""
    if is_traced():
        torch.ops.wavesmith.launch(key, [tensor.detach() for tensor in inputs], outputs, scalars)
    else:
        real_op(key, inputs, outputs, scalars)


def run_as_op(signature: Signature, key: str, arguments: Mapping[str, Any]) -> dict[str, torch.Tensor]:
    signature.check_arguments(arguments, torch.Tensor)
    signature.check_beta(arguments)
    first, tokens = arguments[signature.tensors[0].name], signature.count_tokens(arguments)
    inputs = [arguments[tensor.name] for tensor in signature.tensors if not tensor.is_written]
    outputs = {
        tensor.name: arguments[tensor.name]
        if tensor.name in arguments
        else first.new_empty(tensor.shape_for(tokens), dtype=dtype_of(tensor))
        for tensor in signature.tensors
        if tensor.is_written
    }
    scalars = [arguments.get(name, 0) for name, _ in signature.scalars]
    call_op(key, inputs, list(outputs.values()), scalars)
    return outputs


class NoGradient(torch.autograd.Function):
    """Ties an output to its inputs, so that a backward pass fails, and does not pass over the kernel."""

    @staticmethod
    def forward(context: Any, output: torch.Tensor, *inputs: torch.Tensor) -> torch.Tensor:
        return output.detach()

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> None:
        raise Error("Wavesmith's kernels are for inference, and have no gradient: use torch.no_grad()")


def without_gradient(output: torch.Tensor, inputs: Iterable[Any]) -> torch.Tensor:
    learning = [value for value in inputs if isinstance(value, torch.Tensor) and value.requires_grad]
    return NoGradient.apply(output, *learning) if learning and torch.is_grad_enabled() else output


def run(kernel: Loaded, arguments: dict[str, Any]) -> dict[str, torch.Tensor]:
    if is_traced():
        outputs = run_as_op(kernel.signature, kernel.key, arguments)
    elif kernel.scalar_names.isdisjoint(arguments):
        outputs = launch(kernel, arguments, kernel.zero_scalars)
    else:
        tensors = {name: value for name, value in arguments.items() if name not in kernel.scalar_names}
        outputs = launch(kernel, tensors, kernel.signature.pack_scalars(arguments))
    if torch.is_grad_enabled():
        for value in arguments.values():
            if getattr(value, "requires_grad", False):
                return {
                    name: without_gradient(output, arguments.values()) for name, output in outputs.items()
                }
    return outputs
