"""Builds one kernel, and runs it on NumPy arrays through the C API.

Kernels run in `sim`. With WAVESMITH_TEST_DEVICE=cuda:0 or hip:0 they run on that GPU, on a non-blocking
stream: every gfx target then stands for the GPU's own code, and both portable ones for its portable source.
"""

import contextlib
import ctypes as c
import fcntl
import functools
import hashlib
import itertools
import json
import math
import os
import subprocess
from pathlib import Path
from unittest import mock

import binding
import cref
import numpy as np
import pytest
from placement import Buffer, Sparse, Table

GPU = os.environ.get("WAVESMITH_TEST_DEVICE")
FAMILIES = [
    "gfx906",
    "gfx908",
    "gfx90a",
    "gfx942",
    "gfx950",
    "gfx1030",
    "gfx1100",
    "gfx1201",
    "portable32",
    "portable64",
]
WAVES = ["gfx1100", "gfx942"]


def distinct(targets):
    """On a GPU, one of the gfx targets and one of the portable ones."""
    return list({name.startswith("gfx"): name for name in targets}.values()) if GPU else targets


def slow(*values):
    """Parameters that a GPU runs at once, and that `sim` leaves to `make test-full`."""
    return pytest.param(*values, marks=[] if GPU else pytest.mark.full)


def lua(value):
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {lua(item)}" for key, item in value.items()) + " }"
    return json.dumps(value)


def _run(program, *args):
    done = subprocess.run([binding.BUILD / program, *args], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


@functools.cache
def _device(name):
    return binding.Device(name)


@functools.cache
def _stream():
    backend, _, index = (GPU or "sim").partition(":")
    if backend == "sim":
        return 0
    stream, context, non_blocking = c.c_void_p(), c.c_void_p(), 1
    if backend == "cuda":
        driver = c.CDLL("libcuda.so.1")
        assert driver.cuDevicePrimaryCtxRetain(c.byref(context), int(index)) == 0
        assert driver.cuCtxSetCurrent(context) == 0
        assert driver.cuStreamCreate(c.byref(stream), non_blocking) == 0
    else:
        driver = c.CDLL(str(Path(os.environ.get("ROCM_PATH", "/opt/rocm"), "lib/libamdhip64.so")))
        assert driver.hipSetDevice(int(index)) == 0
        assert driver.hipStreamCreateWithFlags(c.byref(stream), non_blocking) == 0
    return stream.value


@contextlib.contextmanager
def alone(name):
    """Gives a folder that lasts from run to run, to one process at a time."""
    folder = binding.BUILD / "test-kernels" / name
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield folder


@functools.cache
def _load(program, spec, target, choices):
    """The kernel, its variants and its source. Processes that want the same kernel share one compile."""
    device, portable = _device(GPU or f"sim:{target}"), target.startswith("portable")
    if GPU:
        target = f"portable{device.wave}" if portable else device.chip
    with alone(f"{target}-{hashlib.sha256((spec + choices).encode()).hexdigest()[:16]}") as folder:
        (folder / "spec.lua").write_text(spec)
        flags = ["--bundle-only"] + ["--sources-only"] * device.name.startswith("sim:")
        flags += ["--choose", choices] if choices else []
        _run(program, "build", folder / "spec.lua", "-o", folder, "--target", target, *flags)
        (build,) = json.loads(_run(program, "inspect", folder / "spec.wsb", "--json"))["kernels"][0]["builds"]
        with binding.Bundle(folder / "spec.wsb") as bundle:
            kernel = binding.Kernel(bundle, device, "op", portable=portable)
        return device, kernel, build["variants"], (folder / target / "op.hip").read_text()


class Rig:
    """Inputs are numbers, which are rounded to the tensor's type, or bytes. Outputs come back in f64."""

    def __init__(self, operation, fields, target, choices="", program="wavesmith"):
        self.operation, self.fields = operation, fields
        spec = f'{operation} "op" {lua(fields)}\n'
        self.device, self.kernel, self.variants, self.source = _load(program, spec, target, choices)
        self.infos = {info.name: info for info in self.kernel.signature.tensors}
        # In `sim` calls take turns between the two orders of waves, either of which may miss a barrier.
        self.orders = itertools.cycle(["forward", "reverse"][:: (-1) ** FAMILIES.index(target)])

    def starts(self, most=math.inf):
        """The token count at which each variant starts."""
        return sorted({v["min_tokens"] for v in self.variants if v["min_tokens"] <= most})

    def boundaries(self, most=math.inf):
        """The token counts on each side of every change of variant."""
        return sorted({tokens - step for tokens in self.starts(most) for step in (0, 1)} - {0})

    def per_token(self, name):
        return self.infos[name].shape[0] == binding.TOKENS

    def stored(self, name, value, tokens):
        info, value = self.infos[name], np.asarray(value)
        if value.dtype == np.uint8:
            return value
        return cref.encode(info.type, np.broadcast_to(value, info.shape_at(tokens)))

    def reference(self, tokens, inputs, first_expert=0, absent=None):
        tensors = {name: (self.infos[name].type, self.stored(name, inputs[name], tokens)) for name in inputs}
        return cref.compute(self.operation, self.fields, tensors, first_expert, absent)

    def launch(self, tokens, tensors, scalars):
        size = self.kernel.scratch_size(tokens)
        info = binding.TensorInfo("scratch", "i8", binding.OUTPUT, (size,), size, 16)
        with Buffer(self.device, info, np.full(size, 0xFF, np.uint8), "aligned") as scratch:
            place = {"scratch": scratch.tensor.data, "scratch_size": size, "stream": _stream()}
            with mock.patch.dict(os.environ, WAVESMITH_SIM_ORDER=next(self.orders)):
                self.kernel.launch(tokens, tensors, scalars, **place)
            try:
                self.device.sync(_stream())
            except binding.WavesmithError:
                # After a fault every later call of this process would fail too. pytest starts another.
                if GPU and "PYTEST_XDIST_WORKER" in os.environ:
                    os._exit(1)
                raise
            scratch.read()

    def run(self, tokens, inputs, layout="aligned", places=None, **scalars):
        """Outputs that `inputs` lacks start as 0xFF. `places` gives some tensors another maker of buffers."""
        buffers = {}
        try:
            for name, info in self.infos.items():
                if name in inputs or info.role == binding.INPUT:
                    data = self.stored(name, inputs[name], tokens)
                else:
                    data = np.full((tokens, info.row_bytes), 0xFF, np.uint8)
                place = (places or {}).get(name, Table if info.table else Buffer)
                buffers[name] = place(self.device, info, data, layout)
            self.launch(tokens, {name: buffer.tensor for name, buffer in buffers.items()}, scalars)
            written = [info for info in self.infos.values() if info.role != binding.INPUT]
            return {info.name: cref.decode(info.type, buffers[info.name].read()) for info in written}
        finally:
            for buffer in buffers.values():
                buffer.close()

    def run_sparse(self, tokens, inputs, names, **spacing):
        """Spreads the tensors in `names` far apart. On a GPU that takes real memory, so processes take turns."""
        with alone("sparse"):
            return self.run(tokens, inputs, places=dict.fromkeys(names, functools.partial(Sparse, **spacing)))

    def rows(self, inputs, which):
        return {name: value[which] if self.per_token(name) else value for name, value in inputs.items()}

    def run_pooled(self, tokens, inputs, layout="aligned", **scalars):
        """Runs the first `pooled(tokens)` rows, `tokens` at a time."""
        parts = [slice(start, start + tokens) for start in range(0, pooled(tokens), tokens)]
        results = [self.run(tokens, self.rows(inputs, part), layout, **scalars) for part in parts]
        return {name: np.concatenate([result[name] for result in results]) for name in results[0]}


def pooled(tokens):
    """The rows of the fewest calls that an error bound can be taken over."""
    return -(-16 // tokens) * tokens


def assert_same_bits(got, want):
    for name in got:
        np.testing.assert_array_equal(got[name], want[name], name)
        np.testing.assert_array_equal(np.signbit(got[name]), np.signbit(want[name]), name)


def assert_within(got, want, bound):
    """The relative L2 error of 16 rows or more, with a looser look at each row and each element."""
    assert len(want) >= 16
    error, rms = got - want, np.sqrt(np.mean(want**2))
    assert np.sqrt(np.mean(error**2)) <= bound * rms
    sizes = np.maximum(np.sqrt(np.mean(want**2, 1)), rms)
    np.testing.assert_array_less(np.sqrt(np.mean(error**2, 1)), 3 * bound * sizes)
    np.testing.assert_array_less(np.abs(error).max(1), 8 * bound * sizes)
