"""A kernel on a device, as the C API has it: pointers in, work queued."""

import functools
import hashlib
import warnings
from array import array
from collections.abc import Iterable
from ctypes import byref, c_int64, c_size_t, c_void_p

from wavesmith import _native
from wavesmith._device import Device
from wavesmith._native import BadArgument, Message, call, create, generator, runtime, text
from wavesmith._signature import Signature, read_signature

# A call is one array of words, which is far quicker to fill in than ctypes' structs. These are the places of
# the pointers of `ws_launch_args`, and of the word after it.
WORD = 8
TENSORS, SCALARS, SCRATCH, STREAM, FIRST_TENSOR = 2, 4, 5, 7, 8

# None is ever closed: a captured graph or compiled code may launch it long after its last Python object.
BY_KEY: dict[str, "Loaded"] = {}


class Loaded:
    def __init__(self, handle: c_void_p, signature: Signature, device: Device, key: str) -> None:
        self.handle, self.signature, self.device = handle, signature, device
        self.key = key  # the same in every process, so that compiled graphs can hold it
        self.first = signature.tensors[0].name
        self.inputs_first = [tensor.name for tensor in sorted(signature.tensors, key=lambda t: t.is_written)]
        self.scalar_names = frozenset(name for name, _ in signature.scalars)
        self.zero_scalars = signature.pack_scalars({})

    def scratch_size(self, tokens: int) -> int:
        size = c_size_t()
        call(runtime.ws_kernel_scratch_size, self.handle, c_int64(tokens), byref(size))
        return size.value

    def call_words(self, tokens: int, tensors: Iterable[int], scratch_size: int) -> "array[int]":
        """`ws_launch_args`, then each `ws_tensor`: a pointer, a row stride and an expert stride."""
        counts = len(self.signature.tensors) | len(self.signature.scalars) << 32
        return array("Q", [WORD * FIRST_TENSOR, tokens, 0, counts, 0, 0, scratch_size, 0, *tensors])

    def launch(self, words: "array[int]", scalars: bytes) -> None:
        """Takes `call_words`, with SCRATCH and STREAM filled in, and adds the scalars to them."""
        end = WORD * len(words)
        words.frombytes(scalars)
        start, message = words.buffer_info()[0], Message()
        words[TENSORS], words[SCALARS] = start + WORD * FIRST_TENSOR, start + end
        if status := runtime.ws_launch(self.handle, words.tobytes(), message):
            raise _native.failure(status, message)


def open_bundle(source: str | bytes, device: Device) -> c_void_p:
    if isinstance(source, bytes):
        return create(runtime.ws_bundle_open_memory, source, c_size_t(len(source)))
    # An exception cannot pass through C, and a warning may be made one.
    messages: list[bytes] = []
    options = _native.GenerateOptions(
        device=device.handle, warn=_native.Warn(lambda _, line: messages.append(line))
    )
    bundle = create(generator.ws_generate, text(source, "the spec"), byref(options))
    for message in messages:
        warnings.warn(message.decode(errors="replace"), stacklevel=5)
    return bundle


def choose_kernel(bundle: c_void_p, choice: str | int | None) -> bytes:
    """By its name, by a layer that it serves, or as the only one."""
    if isinstance(choice, str):
        return text(choice, "the kernel's name")
    if choice is not None:
        name: bytes | None = runtime.ws_bundle_layer_kernel(bundle, choice) if 0 <= choice < 2**31 else None
        if name is None:
            raise BadArgument(f"no kernel serves layer {choice}")
        return name
    count = runtime.ws_bundle_kernel_count(bundle)
    names: list[bytes] = [runtime.ws_bundle_kernel_name(bundle, c_size_t(index)) for index in range(count)]
    if count != 1:
        raise BadArgument(f"name one of the kernels: {b', '.join(names).decode()}")
    return names[0]


@functools.cache
def load_once(source: str | bytes, choice: str | int | None, device: Device) -> Loaded:
    """`source` is a spec's text or a bundle's bytes."""
    bundle = open_bundle(source, device)
    try:
        kernel = choose_kernel(bundle, choice)
        signature = read_signature(bundle, kernel)
        handle = create(runtime.ws_kernel_load, bundle, device.handle, kernel, None)
    finally:
        runtime.ws_bundle_close(bundle)
    digest = hashlib.sha256(source if isinstance(source, bytes) else source.encode()).hexdigest()[:16]
    key = f"{signature.name} {device.name} {digest}"
    return BY_KEY.setdefault(key, Loaded(handle, signature, device, key))
