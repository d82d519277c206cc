"""A call on NumPy's arrays, which are copied to the device and back."""

from collections.abc import Mapping
from contextlib import ExitStack
from ctypes import c_size_t, c_void_p
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wavesmith._device import Device
from wavesmith._loaded import SCRATCH, Loaded
from wavesmith._native import TO_DEVICE, TO_HOST, call, create, runtime
from wavesmith._signature import Signature


class Memory(ExitStack):
    """Device memory that lasts for one call."""

    def __init__(self, device: Device) -> None:
        super().__init__()
        self.device = device.handle

    def allocate(self, size: int) -> int:
        if size == 0:
            return 0
        pointer = create(runtime.ws_alloc, self.device, c_size_t(size))
        self.callback(runtime.ws_free, self.device, pointer)
        return pointer.value or 0

    def copy(self, to: int, source: int, size: int, direction: int) -> None:
        call(runtime.ws_copy, self.device, c_void_p(to), c_void_p(source), c_size_t(size), direction)

    def upload(self, array: NDArray[Any]) -> int:
        packed = np.ascontiguousarray(array, array.dtype.newbyteorder("="))
        pointer = self.allocate(packed.nbytes)
        self.copy(pointer, packed.ctypes.data, packed.nbytes, TO_DEVICE)
        return pointer

    def upload_table(self, stack: NDArray[Any]) -> int:
        return self.upload(np.array([self.upload(expert) for expert in stack], np.uint64))

    def download(self, array: NDArray[Any], pointer: int) -> None:
        packed = np.empty(array.shape, array.dtype.newbyteorder("="))
        self.copy(packed.ctypes.data, pointer, packed.nbytes, TO_HOST)
        array[...] = packed


def check(signature: Signature, arguments: Mapping[str, Any]) -> int:
    """Gives the token count."""
    signature.check_arguments(arguments, np.ndarray)
    given = [(tensor, arguments[tensor.name]) for tensor in signature.tensors if tensor.name in arguments]
    tokens = signature.count_tokens(arguments)
    for tensor, array in given:
        signature.check(tensor, array.dtype.name, array.shape, tokens)
        if tensor.is_written and not array.flags.writeable:
            raise signature.refuse(f"{tensor.name} is an output, and is read-only")
    return tokens


def run(kernel: Loaded, arguments: Mapping[str, Any]) -> dict[str, Any]:
    signature = kernel.signature
    tokens, scalars = check(signature, arguments), signature.pack_scalars(arguments)
    # The last of a type's dtypes is one that NumPy has.
    outputs = {
        tensor.name: arguments.get(tensor.name, np.empty(tensor.shape_for(tokens), tensor.dtypes[-1]))
        for tensor in signature.tensors
        if tensor.is_written
    }
    if tokens == 0:
        return outputs
    with Memory(kernel.device) as memory:
        pointers = {}
        for tensor in signature.tensors:
            name, upload = tensor.name, memory.upload_table if tensor.is_table else memory.upload
            pointers[name] = (
                upload(arguments[name]) if name in arguments else memory.allocate(outputs[name].nbytes)
            )
        size = kernel.scratch_size(tokens)
        words = kernel.call_words(tokens, [word for at in pointers.values() for word in (at, 0, 0)], size)
        words[SCRATCH] = memory.allocate(size)
        kernel.launch(words, scalars)
        for name, array in outputs.items():
            memory.download(array, pointers[name])
    return outputs
