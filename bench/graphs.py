"""Times PyTorch as cli/bench/timer.c times kernels. A call's number picks its copy of the weights."""

import itertools
import math
import statistics
from collections.abc import Callable
from typing import Any

import torch

Call = Callable[[int], object]

# A replay is long enough to hide the graph's own launch, and short enough to repeat.
SHORTEST_REPLAY_US = 2_000
LONGEST_REPLAY_US = 12_000
MEASURE_US = 50_000
MOST_CALLS = 400


def _capture(call: Call, calls: int) -> Any:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=torch.cuda.current_stream()):
        for number in range(calls):
            call(number)
    return graph


def _median_replay_us(graph: Any, replays: int) -> float:
    events = [torch.cuda.Event(enable_timing=True) for _ in range(replays + 1)]
    for event in events:  # the first replay warms up, and puts the host ahead of the device
        graph.replay()
        event.record()
    torch.cuda.synchronize()
    return float(statistics.median(a.elapsed_time(b) for a, b in itertools.pairwise(events))) * 1000


def _sized_graph(call: Call, copies: int) -> tuple[Any, int, float]:
    """A graph, its count of calls, and about how long a replay takes."""
    call(0)
    torch.cuda.synchronize()
    few = min(copies, 4)
    guess = max(_median_replay_us(_capture(call, 4), 2) / 4, 0.5)
    calls = math.ceil(min(SHORTEST_REPLAY_US / guess, MOST_CALLS) / copies) * copies
    # Calls this long each move more than the cache holds, so some of the copies suffice.
    if guess > 500:
        calls = min(calls, max(few, int(LONGEST_REPLAY_US / guess)))
    return _capture(call, calls), calls, calls * guess


def time_us(call: Call, copies: int) -> float:
    """The median time of one call."""
    graph, calls, replay_us = _sized_graph(call, copies)
    return _median_replay_us(graph, max(3, min(50, int(MEASURE_US / replay_us)))) / calls
