"""Drives the simulator's back-end table through ctypes, with NumPy arrays as device memory."""

import ctypes as c

import numpy as np

ENTRIES = "count open close compiler_id compile load unload function launch alloc free copy sync"


class Backend(c.Structure):
    _fields_ = (
        ("name", c.c_char_p),
        ("nvidia", c.c_int),
        ("simulated", c.c_int),
        *((entry, c.c_void_p) for entry in ENTRIES.split()),
    )


class DeviceInfo(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("name", c.c_char * 64),
        ("chip", c.c_char * 64),
        ("product", c.c_char * 256),
        ("wave", c.c_uint32),
        ("multiprocessors", c.c_uint32),
    )


class Job(c.Structure):
    _fields_ = (
        ("source", c.c_char_p),
        ("flags", c.c_char_p),
        ("chip", c.c_char_p),
        ("symbols", c.POINTER(c.c_char_p)),
        ("symbol_count", c.c_size_t),
    )


class Dispatch(c.Structure):
    _fields_ = (
        ("function", c.c_void_p),
        ("grid", c.c_uint32 * 3),
        ("block", c.c_uint32),
        ("dynamic_lds", c.c_uint32),
        ("stream", c.c_void_p),
        ("params", c.POINTER(c.c_void_p)),
    )


class SimError(Exception):
    def __init__(self, status, message):
        super().__init__(message)
        self.status = status


def as_parameter(value):
    if isinstance(value, np.ndarray):
        return c.c_void_p(value.ctypes.data)
    return c.c_int(value) if isinstance(value, int) else value


class Simulator:
    """A simulated chip with one source loaded."""

    def __init__(self, build_dir, chip, source, symbols):
        self.table = Backend.in_dll(c.CDLL(build_dir / "lib/libwavesmith_sim.so"), "ws_sim_backend")
        self.device, self.module, info = c.c_void_p(), c.c_void_p(), DeviceInfo()
        self.call("open", chip.encode(), c.byref(self.device), c.byref(info))
        self.wave = info.wave

        names = (c.c_char_p * len(symbols))(*(symbol.encode() for symbol in symbols))
        job = Job(source.encode(), b"", chip.encode(), names, len(symbols))
        image, size = c.c_void_p(), c.c_size_t()
        self.call("compile", self.device, c.byref(job), c.byref(image), c.byref(size))
        self.call("load", self.device, image, size, c.c_uint32(self.wave), c.byref(self.module))

    def call(self, entry, *args):
        message = c.create_string_buffer(1024)
        prototype = c.CFUNCTYPE(c.c_int, *(c.c_void_p for _ in range(len(args) + 1)))
        words = [arg.value if isinstance(arg, (c.c_size_t, c.c_uint32)) else arg for arg in args]
        status = prototype(getattr(self.table, entry))(*words, message)
        if status:
            raise SimError(status, message.value.decode())

    def alloc(self, count):
        """`count` guarded 32-bit integers."""
        pointer = c.POINTER(c.c_int32)()
        self.call("alloc", self.device, 4 * count, c.byref(pointer))
        return np.ctypeslib.as_array(pointer, (count,))

    def launch(self, symbol, *args, grid=(1, 1, 1), block=None, lds=0):
        function = c.c_void_p()
        self.call("function", self.device, self.module, symbol.encode(), lds, c.byref(function))
        values = [as_parameter(arg) for arg in args]
        params = (c.c_void_p * len(values))(*map(c.addressof, values))
        threads = self.wave if block is None else block
        self.call("launch", self.device, c.byref(Dispatch(function, grid, threads, lds, None, params)))
