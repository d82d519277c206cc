"""PyTorch's devices, types and strides in Wavesmith's terms, and the checks of a call's tensors."""

from collections.abc import Mapping
from dataclasses import replace

import torch

from wavesmith._device import Device, default_name
from wavesmith._loaded import Loaded
from wavesmith._native import BadArgument
from wavesmith._signature import Signature, Tensor

TYPES = {torch.float32: "f32", torch.float16: "f16", torch.bfloat16: "bf16"}


def torch_device(device: Device) -> torch.device:
    """Where a kernel's tensors lie. PyTorch calls AMD's cards "cuda" too, and `sim` uses host memory."""
    backend, _, index = device.name.partition(":")
    if backend == "sim":
        return torch.device("cpu")
    if (backend == "hip") != bool(torch.version.hip):
        raise BadArgument(f"this PyTorch, {torch.__version__}, is not built for {device.name}")
    return torch.device("cuda", int(index))


def device_name(device: torch.device) -> str:
    """The device that runs kernels on tensors that lie there."""
    if device.type == "cuda":
        index = torch.cuda.current_device() if device.index is None else device.index
        return f"{'hip' if torch.version.hip else 'cuda'}:{index}"
    default = default_name() or ""
    if device.type == "cpu" and default.startswith("sim:"):
        return default
    raise BadArgument(f"no kernel runs on {device}: use a GPU, or WAVESMITH_DEVICE=sim:ARCH for the CPU")


def dtype_of(tensor: Tensor) -> torch.dtype:
    return getattr(torch, tensor.dtypes[0])


def type_name(dtype: torch.dtype) -> str:
    if dtype not in TYPES:
        raise BadArgument(f"the experts work in float32, float16 or bfloat16, and not in {dtype}")
    return TYPES[dtype]


def check_tensor(kernel: Loaded, tensor: Tensor, given: torch.Tensor, tokens: int) -> None:
    signature, device = kernel.signature, torch_device(kernel.device)
    signature.check(tensor, str(given.dtype).removeprefix("torch."), given.shape, tokens)
    if given.device != device:
        raise signature.refuse(f"{tensor.name} is on {given.device}, and the kernel needs it on {device}")


def check(kernel: Loaded, tensors: Mapping[str, torch.Tensor]) -> int:
    """Gives the token count. The tensors may be fake."""
    tokens = kernel.signature.count_tokens(tensors)
    for tensor in kernel.signature.tensors:
        if tensor.name in tensors:
            pointers = replace(tensor, type="pointer_table", dtypes=("int64",), shape=tensor.shape[:1])
            check_tensor(kernel, pointers if tensor.is_table else tensor, tensors[tensor.name], tokens)
    return tokens


def byte_strides(signature: Signature, name: str, tensor: torch.Tensor) -> tuple[int, int]:
    """The strides of rows and of experts. That of an axis of one item means nothing, and becomes "packed"."""
    strides = [stride if length > 1 else None for length, stride in zip(tensor.shape, tensor.stride())]
    if tensor.numel() and (strides[-1] not in (1, None) or 0 in strides):
        raise signature.refuse(
            f"{name} has the strides {list(tensor.stride())}, and needs rows that are contiguous and do not "
            "overlap; .contiguous() makes such a copy"
        )
    experts, rows = [None, None, *strides][-3:-1]
    return (rows or 0) * tensor.element_size(), (experts or 0) * tensor.element_size()
