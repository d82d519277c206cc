"""Devices, which stay open until the process ends."""

import functools
import os
from ctypes import byref, c_int, c_void_p
from dataclasses import dataclass, field

from wavesmith._native import DeviceInfo, Unavailable, call, create, runtime, text


@dataclass(frozen=True)
class Device:
    name: str  # "hip:0", "cuda:0" or "sim:gfx1100"
    chip: str
    product: str
    handle: c_void_p = field(repr=False, compare=False)


def gpus() -> list[str]:
    """The names of this machine's GPUs."""
    names = []
    for backend in ("hip", "cuda"):
        count = c_int()
        try:
            call(runtime.ws_device_count, backend.encode(), byref(count))
        except Unavailable:
            continue
        names += [f"{backend}:{index}" for index in range(count.value)]
    return names


def default_name() -> str | None:
    """None is the first GPU."""
    return os.environ.get("WAVESMITH_DEVICE") or None


@functools.cache
def open_device(name: str | None) -> Device:
    handle = create(runtime.ws_device_open, None if name is None else text(name, "the device's name"))
    info = DeviceInfo()
    call(runtime.ws_device_describe, handle, byref(info))
    return Device(info.name.decode(), info.chip.decode(), info.product.decode(errors="replace"), handle)
