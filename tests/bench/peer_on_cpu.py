"""bench/peers.py on the CPU. A graph runs its calls as it captures them, and a replay takes 4 ms."""

import contextlib
from types import SimpleNamespace

import peers
import torch


class Graph:
    now = 0.0

    def replay(self):
        Graph.now += 4


class Event:
    def __init__(self, *, enable_timing):
        assert enable_timing

    def record(self):
        self.at = Graph.now

    def elapsed_time(self, later):
        return later.at - self.at


cuda, mm = torch.cuda, torch.mm
cuda.set_device = cuda.set_stream = cuda.synchronize = cuda.empty_cache = lambda *_: None
cuda.Stream = cuda.current_stream = cuda.current_device = lambda: 0
cuda.get_device_properties = lambda _: SimpleNamespace(L2_cache_size=1 << 12)
cuda.CUDAGraph, cuda.Event = Graph, Event
cuda.graph = lambda graph, stream: contextlib.nullcontext()
torch.mm = lambda a, b, out_dtype=None, **options: mm(a, b, **options)  # out_dtype needs a GPU
peers.CEILING_SIDE, peers.CEILING_BYTES = 16, 1024
peers.serve("cpu")
