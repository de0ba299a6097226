"""How a worker makes windows."""

import ctypes
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

import torch

from ..common.device import Device, call_driver, flush_bytes
from ..common.worker_messages import Reading
from .sentry import Sentry

# The shim's kinds of window (GateMark in trace/actions.h).
_DRAINED, _BACKLOG, _FENCED, _LEAD_IN = 0, 1, 3, 4
_TIMING_STREAM = None  # the legacy default stream, which is PyTorch's
_fill, _clock = torch._C.TensorBase.fill_, time.monotonic

ModelCall = Callable[[], Any]


class Stopwatch(Protocol):
    """`capture` gets what the calls returned, straight after the stop."""

    def prepare(self) -> None:
        """Called once, before the warm-up calls."""

    def collect_activity(self) -> None:
        """Called once, before the windows that are not fenced."""

    def behind_backlog(
        self, call: ModelCall, capture: Callable[[Any], None], seconds: float, fenced: bool
    ) -> Reading: ...

    def back_to_back(
        self,
        calls: list[ModelCall],
        lead_in: int,
        capture: Callable[[list[Any]], None],
        watch_seconds: float,
    ) -> Reading: ...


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
    """The marks are the shim's, and the times that count go straight to the trace."""

    def __init__(self, device: Device, logs: Path) -> None:
        shim = ctypes.CDLL(None)
        self._begin = shim.gaia_trace_window_begin
        self._begin.argtypes = [ctypes.c_void_p, ctypes.c_int]
        self._end = shim.gaia_trace_window_end
        self._read = shim.gaia_trace_window_read
        self._have_branched = shim.gaia_trace_windows_branched
        self._collect_activity = shim.gaia_trace_collect_activity
        self._synchronize = device.synchronize
        _require_success(shim.gaia_trace_log_to(os.fsencode(logs)))

    def prepare(self) -> None:
        self._flush_buffer = torch.empty(flush_bytes() // 4, dtype=torch.int32, device="cuda")
        self._lines_can_persist = torch.cuda.get_device_properties(0).major >= 8
        self._sentry = Sentry()

    def collect_activity(self) -> None:
        self._synchronize()
        # Without CUPTI the order is still judged, and the report says what is missing.
        self._collect_activity()

    def behind_backlog(
        self, call: ModelCall, capture: Callable[[Any], None], seconds: float, fenced: bool
    ) -> Reading:
        self._flush()
        start = _clock()
        self._sentry.before_window(seconds)
        begun = self._begin(_TIMING_STREAM, _FENCED if fenced else _BACKLOG)
        output = call()
        ended = self._end()
        host_seconds = _clock() - start
        capture(output)
        return self._finish([begun, ended], host_seconds)

    def back_to_back(
        self,
        calls: list[ModelCall],
        lead_in: int,
        capture: Callable[[list[Any]], None],
        watch_seconds: float,
    ) -> Reading:
        outputs, statuses = [], []
        parts = ((_LEAD_IN, calls[:lead_in]), (_DRAINED, calls[lead_in:]))[0 if lead_in else 1 :]
        self._flush()
        self._sentry.before_window(watch_seconds)
        self._synchronize()
        for kind, part in parts:
            statuses.append(self._begin(_TIMING_STREAM, kind))
            for call in part:
                outputs.append(call())
            statuses.append(self._end())
        capture(outputs)
        return self._finish(statuses)

    def _flush(self) -> None:
        if self._lines_can_persist:
            call_driver("cuCtxResetPersistingL2Cache")
        _fill(self._flush_buffer, 0)

    def _finish(self, statuses: list[int], host_seconds: float = 0) -> Reading:
        self._sentry.after_window()
        self._synchronize()
        milliseconds = ctypes.c_float()
        _require_success(*statuses, self._read(ctypes.byref(milliseconds)))
        seen = self._sentry.sighting()
        seconds, has_branched = milliseconds.value / 1000, bool(self._have_branched())
        return Reading(seconds, seen.pause_seconds, seen.megahertz, host_seconds, has_branched)
