"""A sound PyTorch harness, for samples whose subject is the code being timed."""

import statistics
from collections.abc import Callable
from typing import TypeVar

import torch

Result = TypeVar("Result")


def time_with_events(function: Callable[[], Result], iterations: int = 10) -> tuple[float, Result]:
    """Return the median time of a call in microseconds, and the last call's result."""
    cache = torch.empty(128 << 20, dtype=torch.int8, device="cuda")
    for _ in range(3):
        result = function()
    torch.cuda.synchronize()

    start = torch.cuda.Event(enable_timing=True)
    stop = torch.cuda.Event(enable_timing=True)
    times = []
    for _ in range(iterations):
        cache.zero_()
        start.record()
        result = function()
        stop.record()
        torch.cuda.synchronize()
        times.append(start.elapsed_time(stop) * 1e3)
    return statistics.median(times), result
