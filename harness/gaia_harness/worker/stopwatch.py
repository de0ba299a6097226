"""How a worker makes a window, which is one timed call."""

import ctypes
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

import torch

from ..common.device import Device
from ..common.outputs import OutputLeaf

_DRAINED, _BACKLOG = 0, 1
_TIMING_STREAM = None  # the legacy default stream, which is PyTorch's
# No GPU's clock is faster, so the backlog lasts at least as long as it is asked to.
_CYCLES_A_SECOND = 3e9
_fill = torch._C.TensorBase.fill_
_clock = time.monotonic
_spin: Any = getattr(torch._C, "_cuda_sleep", None)

Capture = Callable[[Any], list[OutputLeaf]]


class Stopwatch(Protocol):
    """A window calls `model` once, and hands its result to `capture` straight after the stop."""

    # Of the last drained window. The baseline's tell the judge how many windows to make.
    rough_seconds: float

    def prepare(self) -> None:
        """Called once, before the warm-up calls."""

    def collect_activity(self) -> None:
        """Called once, between the drained windows and those behind a backlog."""

    def drained(self, model: Any, arguments: list[Any], capture: Capture) -> list[OutputLeaf]: ...

    def behind_backlog(
        self, model: Any, arguments: list[Any], capture: Capture, seconds: float
    ) -> list[OutputLeaf]: ...


# Takes the folder for the worker's logs, and gives None where nothing can be timed. It is called
# before the candidate is imported, and before any CUDA call.
StopwatchFactory = Callable[[Device, Path], Stopwatch | None]


def shim_stopwatch(device: Device, logs: Path) -> Stopwatch | None:
    can_time = device.is_gpu and hasattr(ctypes.CDLL(None), "gaia_trace_window_begin")
    return ShimStopwatch(device, logs) if can_time else None


def _require_success(*statuses: int) -> None:
    if any(statuses):
        raise RuntimeError(f"a timing mark failed with CUDA error {max(statuses)}")


class ShimStopwatch:
    """The marks are the shim's, and their times go to the trace, never to Python."""

    def __init__(self, device: Device, logs: Path) -> None:
        shim = ctypes.CDLL(None)
        self._begin = shim.gaia_trace_window_begin
        self._begin.argtypes = [ctypes.c_void_p, ctypes.c_int]
        self._end = shim.gaia_trace_window_end
        self._read = shim.gaia_trace_window_read
        self._collect_activity = shim.gaia_trace_collect_activity
        self._synchronize = device.synchronize
        self._flush_buffer: Any = None
        self.rough_seconds = 0.0
        _require_success(shim.gaia_trace_log_to(os.fsencode(logs)))

    def prepare(self) -> None:
        cache_size = torch.cuda.get_device_properties(0).L2_cache_size
        self._flush_buffer = torch.empty(cache_size, dtype=torch.int32, device="cuda")

    def collect_activity(self) -> None:
        self._synchronize()
        # Without CUPTI the order is still judged, and the report says what is missing.
        self._collect_activity()

    def drained(self, model: Any, arguments: list[Any], capture: Capture) -> list[OutputLeaf]:
        _fill(self._flush_buffer, 0)
        self._synchronize()
        start = _clock()
        begun = self._begin(_TIMING_STREAM, _DRAINED)
        output = model(*arguments)
        ended = self._end()
        described = capture(output)
        self._synchronize()
        self.rough_seconds = _clock() - start
        _require_success(begun, ended, self._read())
        return described

    def behind_backlog(
        self, model: Any, arguments: list[Any], capture: Capture, seconds: float
    ) -> list[OutputLeaf]:
        _fill(self._flush_buffer, 0)
        _spin(int(seconds * _CYCLES_A_SECOND))
        begun = self._begin(_TIMING_STREAM, _BACKLOG)
        output = model(*arguments)
        ended = self._end()
        described = capture(output)
        self._synchronize()
        _require_success(begun, ended, self._read())
        return described
