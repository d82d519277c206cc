"""wavesmith.h and wavesmith_gen.h, for ctypes."""

import ctypes
from collections.abc import Callable, Sequence
from ctypes import c_char, c_char_p, c_int, c_int64, c_size_t, c_uint32, c_void_p
from pathlib import Path
from typing import Any, ClassVar

FOLDER = Path(__file__).parent / "native"
PROGRAM = FOLDER / "wavesmith"

TO_DEVICE, TO_HOST = 0, 1
INPUT, OUTPUT, INPUT_OUTPUT = 1, 2, 3
SCALAR_F32 = 0


class Error(RuntimeError):
    """Any failure of Wavesmith's."""


class BadArgument(Error, ValueError):
    """A spec, a file, a name or a tensor is wrong."""


class Unavailable(Error):
    """There is no such device, driver or compiler, or no code for this chip."""


ERRORS: dict[int, type[Error]] = {1: BadArgument, 2: BadArgument, 3: Unavailable}
Message = c_char * 1024


class Sized(ctypes.Structure):
    """A struct that may grow, and so starts with its size."""

    _fields_: ClassVar[Sequence[tuple[str, Any]]] = [("size", c_size_t)]

    def __init__(self, *fields: Any, **named: Any) -> None:
        super().__init__(ctypes.sizeof(self), *fields, **named)


class SignatureInfo(Sized):
    _fields_ = [
        ("name", c_char_p),
        ("operation", c_char_p),
        ("tensor_count", c_uint32),
        ("scalar_count", c_uint32),
    ]


class TensorInfo(Sized):
    _fields_ = [
        ("name", c_char_p),
        ("type", c_char_p),
        ("role", c_int),
        ("rank", c_uint32),
        ("shape", c_int64 * 3),
        ("row_bytes", c_int64),
        ("alignment", c_uint32),
        ("table", c_uint32),
    ]


class ScalarInfo(Sized):
    _fields_ = [("name", c_char_p), ("type", c_int)]


class DeviceInfo(Sized):
    _fields_ = [
        ("name", c_char * 64),
        ("chip", c_char * 64),
        ("product", c_char * 256),
        ("wave", c_uint32),
        ("multiprocessors", c_uint32),
    ]


Warn = ctypes.CFUNCTYPE(None, c_void_p, c_char_p)


class GenerateOptions(Sized):
    _fields_ = [
        ("name", c_char_p),
        ("device", c_void_p),
        ("targets", c_char_p),
        ("like", c_char_p),
        ("warn", Warn),
        ("warn_context", c_void_p),
    ]


runtime = ctypes.CDLL(str(FOLDER / "lib/libwavesmith.so.0"))
generator = ctypes.CDLL(str(FOLDER / "lib/libwavesmith-gen.so.0"))

runtime.ws_version.restype = c_char_p
runtime.ws_bundle_kernel_count.restype = c_size_t
runtime.ws_bundle_kernel_name.restype = c_char_p
runtime.ws_bundle_layer_kernel.restype = c_char_p


def failure(status: int, message: "ctypes.Array[c_char]") -> Error:
    return ERRORS.get(status, Error)(message.value.decode(errors="replace"))


def call(function: Callable[..., int], *arguments: Any) -> None:
    """Makes a call that ends in a `ws_error`. Pointers and 64-bit numbers come wrapped in their C types."""
    message = Message()
    if status := function(*arguments, message):
        raise failure(status, message)


def create(function: Callable[..., int], *arguments: Any) -> c_void_p:
    """Makes a call that gives a handle."""
    handle = c_void_p()
    call(function, *arguments, ctypes.byref(handle))
    return handle


def text(value: str, what: str) -> bytes:
    """C would read a text only up to its first NUL."""
    if "\0" in value:
        raise BadArgument(f"{what} holds a NUL character")
    return value.encode()
