"""What a kernel takes, and the checks of a call that are the same for every kind of array."""

import struct
from collections.abc import Mapping, Sequence
from ctypes import byref, c_void_p
from dataclasses import dataclass
from typing import Any

from wavesmith import _native
from wavesmith._native import BadArgument, call, runtime

TOKENS = -1

# The element types that hold each of Wavesmith's types, by the names that NumPy and PyTorch share. Any other
# type is held as bytes, with a row's bytes as the last axis.
PLAIN = {
    "f32": ("float32",),
    "f16": ("float16",),
    "bf16": ("bfloat16", "uint16"),
    "i8": ("int8",),
    "i32": ("int32",),
    "i64": ("int64",),
    "fp8": ("float8_e4m3fn", "uint8"),
    "fp8_block": ("float8_e4m3fn", "uint8"),
    "fp8_channel": ("float8_e4m3fn", "uint8"),
    "fp8_fnuz": ("float8_e4m3fnuz", "uint8"),
}


@dataclass(frozen=True)
class Tensor:
    name: str
    type: str  # "f32", "i32", "q4_k", ...
    dtypes: tuple[str, ...]  # the element types of the arrays that hold it
    shape: tuple[int, ...]  # of such an array, with -1 for the token count
    is_written: bool
    is_table: bool  # the kernel finds each item of the first axis by a pointer

    def shape_for(self, tokens: int) -> tuple[int, ...]:
        return tuple(tokens if length == TOKENS else length for length in self.shape)


@dataclass(frozen=True)
class Signature:
    name: str
    operation: str
    tensors: tuple[Tensor, ...]  # in the order of a launch
    scalars: tuple[tuple[str, type], ...]  # each a name, and float or int

    def refuse(self, cause: str) -> BadArgument:
        return BadArgument(f"{self.name}: {cause}")

    def check_arguments(self, given: Mapping[str, Any], array_type: type) -> None:
        known = [tensor.name for tensor in self.tensors] + [name for name, _ in self.scalars]
        for name in given:
            if name not in known:
                raise self.refuse(f"there is no tensor or scalar {name}; there are {', '.join(known)}")
        for tensor in self.tensors:
            if not tensor.is_written and tensor.name not in given:
                raise self.refuse(f"{tensor.name} is missing")
            if tensor.name in given and not isinstance(given[tensor.name], array_type):
                cause = "a call takes NumPy's arrays alone, or PyTorch's tensors alone"
                raise self.refuse(f"{tensor.name} is a {type(given[tensor.name]).__name__}, and {cause}")

    def count_tokens(self, arrays: Mapping[str, Any]) -> int:
        """The length of the first tensor, which every operation reads and has a row of for each token."""
        first = self.tensors[0]
        shape: Sequence[int] = arrays[first.name].shape
        if len(shape) != len(first.shape):
            raise self.refuse(
                f"{first.name} has the shape {list(shape)}, and needs [tokens, {first.shape[-1]}]"
            )
        return shape[0]

    def check(self, tensor: Tensor, dtype: str, shape: Sequence[int], tokens: int) -> None:
        if dtype not in tensor.dtypes:
            needed = " or ".join(tensor.dtypes)
            raise self.refuse(f"{tensor.name} is {dtype}, and its type {tensor.type} needs {needed}")
        if tuple(shape) != tensor.shape_for(tokens):
            needed = str(list(tensor.shape_for(tokens)))
            raise self.refuse(f"{tensor.name} has the shape {list(shape)}, and needs {needed}")

    def check_beta(self, arguments: Mapping[str, Any]) -> None:
        if "y" not in arguments and arguments.get("beta", 0) != 0:
            raise self.refuse("beta scales y, which is missing")

    def pack_scalars(self, arguments: Mapping[str, Any]) -> bytes:
        """An array of `ws_scalar`."""
        packed = b""
        for name, kind in self.scalars:
            value = arguments.get(name, 0)
            try:
                packed += struct.pack("=f4x" if kind is float else "=i4x", value)
            except (struct.error, OverflowError):
                raise self.refuse(f"{name} is {value!r}, and needs a 32-bit {kind.__name__}") from None
        self.check_beta(arguments)
        return packed


def read_tensor(bundle: c_void_p, kernel: bytes, index: int) -> Tensor:
    info = _native.TensorInfo()
    call(runtime.ws_bundle_tensor, bundle, kernel, index, byref(info))
    kind, shape = info.type.decode(), info.shape[: info.rank]
    if kind not in PLAIN:
        shape[-1] = info.row_bytes
    return Tensor(
        info.name.decode(),
        kind,
        PLAIN.get(kind, ("uint8",)),
        tuple(shape),
        info.role != _native.INPUT,
        bool(info.table),
    )


def read_scalar(bundle: c_void_p, kernel: bytes, index: int) -> tuple[str, type]:
    info = _native.ScalarInfo()
    call(runtime.ws_bundle_scalar, bundle, kernel, index, byref(info))
    return info.name.decode(), float if info.type == _native.SCALAR_F32 else int


def read_signature(bundle: c_void_p, kernel: bytes) -> Signature:
    info = _native.SignatureInfo()
    call(runtime.ws_bundle_signature, bundle, kernel, byref(info))
    return Signature(
        info.name.decode(),
        info.operation.decode(),
        tuple(read_tensor(bundle, kernel, index) for index in range(info.tensor_count)),
        tuple(read_scalar(bundle, kernel, index) for index in range(info.scalar_count)),
    )
