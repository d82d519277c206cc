"""With this folder and bench/ on PYTHONPATH, the benchmark's workers use the CPU and `sim` as their GPU.

A graph runs its calls as it captures them, and then each replay takes REPLAY_MS. FAKE_GPU_FAULT is a
spec whose launches kill the worker.
"""

import contextlib
import os
import sys
from types import SimpleNamespace

REPLAY_MS = 4.0


class Graph:
    now = 0.0

    def replay(self):
        Graph.now += REPLAY_MS


class Event:
    def __init__(self, *, enable_timing):
        assert enable_timing

    def record(self):
        self.at = Graph.now

    def elapsed_time(self, later):
        return later.at - self.at


@contextlib.contextmanager
def profile(*, activities):
    span = SimpleNamespace(start=0, elapsed_us=lambda: 8.0)
    event = SimpleNamespace(name="step", time_range=span, device_type=torch.autograd.DeviceType.CUDA)
    yield SimpleNamespace(events=lambda: [event])


def faulting(launcher):
    def launch(self, built, *args, **options):
        if built.spec == os.environ.get("FAKE_GPU_FAULT"):
            os._exit(1)
        return launcher(self, built, *args, **options)

    return launch


def install():
    import binding
    import session

    stream = SimpleNamespace(cuda_stream=0)
    cuda = torch.cuda
    cuda.set_device = cuda.set_stream = cuda.synchronize = cuda.empty_cache = lambda *_: None
    cuda.Stream = cuda.current_stream = lambda: stream
    cuda.current_device = lambda: 0
    cuda.get_device_properties = lambda _: SimpleNamespace(L2_cache_size=1 << 12)
    cuda.CUDAGraph, cuda.Event = Graph, Event
    cuda.graph = lambda graph, stream: contextlib.nullcontext()
    cuda.profiler.profile = contextlib.nullcontext
    torch.profiler.profile = profile
    mm = torch.mm
    torch.mm = lambda a, b, out_dtype=None, **options: mm(a, b, **options)  # out_dtype needs a GPU
    session.Session.place = "cpu"
    session.Session._launcher = faulting(session.Session._launcher)
    session.Device = lambda _: binding.Device("sim:gfx1100")


if any("multiprocessing.forkserver" in arg or "multiprocessing.spawn" in arg for arg in sys.orig_argv):
    import torch

    install()
