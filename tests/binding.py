"""A ctypes binding of wavesmith.h, for the tests.

    bundle = Bundle("out/model.wsb")
    device = Device("sim:gfx1100")
    kernel = Kernel(bundle, device, "route")
    kernel.launch(tokens, {"logits": Tensor(pointer, row_stride), "ids": pointer, "weights": pointer})

Pointers are integers. The library is lib/libwavesmith.so in WAVESMITH_BUILD, by default build/.
"""

import ctypes as c
import functools
import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / os.environ.get("WAVESMITH_BUILD", "build")

TOKENS = -1
INPUT, OUTPUT, INPUT_OUTPUT = 1, 2, 3
ORIGINS = ("object", "family source", "portable source")


class WavesmithError(RuntimeError):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def _struct(**fields: Any) -> Any:
    return type("Struct", (c.Structure,), {"_fields_": list(fields.items())})


def _sized(**fields: Any) -> Any:
    """A constructor for a struct that starts with its own size."""
    struct = _struct(size=c.c_size_t, **fields)
    return functools.partial(struct, c.sizeof(struct))


class _Scalar(c.Union):
    _fields_ = (("f32", c.c_float), ("i32", c.c_int32), ("reserved", c.c_uint64))


_Tensor = _struct(data=c.c_void_p, row_stride=c.c_int64, expert_stride=c.c_int64)
_Signature = _sized(name=c.c_char_p, operation=c.c_char_p, tensor_count=c.c_uint32, scalar_count=c.c_uint32)
_TensorInfo = _sized(
    name=c.c_char_p,
    type=c.c_char_p,
    role=c.c_int,
    rank=c.c_uint32,
    shape=c.c_int64 * 3,
    row_bytes=c.c_int64,
    alignment=c.c_uint32,
    table=c.c_uint32,
)
_ScalarInfo = _sized(name=c.c_char_p, type=c.c_int)
_DeviceInfo = _sized(
    name=c.c_char * 64, chip=c.c_char * 64, product=c.c_char * 256, wave=c.c_uint32, units=c.c_uint32
)
_LoadOptions = _sized(no_jit=c.c_int, portable=c.c_int, cache_dir=c.c_char_p)
_KernelInfo = _sized(origin=c.c_int, cached=c.c_int, target=c.c_char_p)
_LaunchArgs = _sized(
    tokens=c.c_int64,
    tensors=c.POINTER(_Tensor),
    tensor_count=c.c_uint32,
    scalar_count=c.c_uint32,
    scalars=c.POINTER(_Scalar),
    scratch=c.c_void_p,
    scratch_size=c.c_size_t,
    stream=c.c_void_p,
)


@functools.cache
def _library() -> c.CDLL:
    library = c.CDLL(str(BUILD / "lib" / "libwavesmith.so"))
    library.ws_bundle_kernel_count.restype = c.c_size_t
    library.ws_bundle_kernel_name.restype = c.c_char_p
    return library


def _call(function: str, *args: Any) -> None:
    message = c.create_string_buffer(1024)
    status = getattr(_library(), function)(*args, message)
    if status:
        raise WavesmithError(status, message.value.decode(errors="replace"))


def _query(function: str, out: Any, *args: Any) -> Any:
    """Calls a function whose last argument before the error is its result."""
    _call(function, *args, c.byref(out))
    return out


@dataclass(frozen=True)
class TensorInfo:
    name: str
    type: str
    role: int
    shape: tuple[int, ...]
    row_bytes: int
    alignment: int
    table: bool = False

    def shape_at(self, tokens: int) -> tuple[int, ...]:
        return tuple(tokens if length == TOKENS else length for length in self.shape)

    def bytes_at(self, tokens: int) -> int:
        return math.prod(self.shape_at(tokens)[:-1]) * self.row_bytes


@dataclass(frozen=True)
class Signature:
    name: str
    operation: str
    tensors: tuple[TensorInfo, ...]
    scalars: dict[str, str]  # each name's type, "f32" or "i32", in launch order


class Tensor(NamedTuple):
    """A device pointer with strides in bytes, where 0 means packed."""

    data: int
    row_stride: int = 0
    expert_stride: int = 0


class _Handle:
    """Closes on `close()` or at the end of a `with` block."""

    closer: str
    handle: c.c_void_p

    def close(self) -> None:
        getattr(_library(), self.closer)(self.handle)
        self.handle = c.c_void_p()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Bundle(_Handle):
    closer = "ws_bundle_close"

    def __init__(self, path: str | Path) -> None:
        self.handle = _query("ws_bundle_open", c.c_void_p(), os.fsencode(path))

    def kernel_names(self) -> list[str]:
        count = _library().ws_bundle_kernel_count(self.handle)
        return [_library().ws_bundle_kernel_name(self.handle, c.c_size_t(i)).decode() for i in range(count)]

    def signature(self, kernel: str) -> Signature:
        where = (self.handle, kernel.encode())
        head = _query("ws_bundle_signature", _Signature(), *where)
        tensors = [_query("ws_bundle_tensor", _TensorInfo(), *where, i) for i in range(head.tensor_count)]
        scalars = [_query("ws_bundle_scalar", _ScalarInfo(), *where, i) for i in range(head.scalar_count)]
        infos = tuple(
            TensorInfo(
                t.name.decode(),
                t.type.decode(),
                t.role,
                tuple(t.shape[: t.rank]),
                t.row_bytes,
                t.alignment,
                bool(t.table),
            )
            for t in tensors
        )
        types = {s.name.decode(): ("f32", "i32")[s.type] for s in scalars}
        return Signature(kernel, head.operation.decode(), infos, types)


class Device(_Handle):
    closer = "ws_device_close"

    def __init__(self, name: str | None = None) -> None:
        self.handle = _query("ws_device_open", c.c_void_p(), name.encode() if name else None)
        info = _query("ws_device_describe", _DeviceInfo(), self.handle)
        self.name: str = info.name.decode()
        self.chip: str = info.chip.decode()
        self.product: str = info.product.decode()
        self.wave: int = info.wave
        self.multiprocessors: int = info.units

    def alloc(self, size: int) -> int:
        return int(_query("ws_alloc", c.c_void_p(), self.handle, c.c_size_t(size)).value or 0)

    def free(self, pointer: int) -> None:
        _library().ws_free(self.handle, c.c_void_p(pointer))

    def write(self, pointer: int, data: bytes) -> None:
        _call("ws_copy", self.handle, c.c_void_p(pointer), data, c.c_size_t(len(data)), 0)

    def read(self, pointer: int, size: int) -> bytes:
        data = c.create_string_buffer(size)
        _call("ws_copy", self.handle, data, c.c_void_p(pointer), c.c_size_t(size), 1)
        return data.raw

    def sync(self, stream: int = 0) -> None:
        _call("ws_sync", self.handle, c.c_void_p(stream))


class Kernel(_Handle):
    closer = "ws_kernel_close"

    def __init__(
        self,
        bundle: Bundle,
        device: Device,
        name: str,
        *,
        no_jit: bool = False,
        portable: bool = False,
        cache_dir: str | Path | None = None,
    ) -> None:
        options = _LoadOptions(no_jit, portable, None if cache_dir is None else os.fsencode(cache_dir))
        self.handle = _query(
            "ws_kernel_load", c.c_void_p(), bundle.handle, device.handle, name.encode(), c.byref(options)
        )
        self.signature = bundle.signature(name)
        info = _query("ws_kernel_describe", _KernelInfo(), self.handle)
        self.origin = ORIGINS[info.origin]
        self.cached = bool(info.cached)
        self.target: str = info.target.decode()

    def scratch_size(self, tokens: int) -> int:
        return int(_query("ws_kernel_scratch_size", c.c_size_t(), self.handle, c.c_int64(tokens)).value)

    def launch(
        self,
        tokens: int,
        tensors: Mapping[str, Tensor | int],
        scalars: Mapping[str, float] | None = None,
        *,
        scratch: int = 0,
        scratch_size: int = 0,
        stream: int = 0,
    ) -> None:
        """Queues one call. Every tensor must be named, and scalars that are left off are 0."""
        names, types = [t.name for t in self.signature.tensors], self.signature.scalars
        scalars = scalars or {}
        if odd := (set(names) ^ set(tensors)) | (set(scalars) - set(types)):
            raise KeyError(f"{self.signature.name}: missing or unknown: {', '.join(sorted(odd))}")
        given = [tensors[name] for name in names]
        views = (_Tensor * len(given))(*(_Tensor(t) if isinstance(t, int) else _Tensor(*t) for t in given))
        values = (_Scalar * len(types))(*(_Scalar(**{t: scalars.get(name, 0)}) for name, t in types.items()))
        args = _LaunchArgs(tokens, views, len(views), len(values), values, scratch, scratch_size, stream)
        _call("ws_launch", self.handle, c.byref(args))
