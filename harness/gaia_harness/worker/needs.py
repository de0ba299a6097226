"""Tells the judge how much of the GPU a model's code needs, outside the windows.

Beside other work an autotuner may keep a slow kernel, and no later timing would show why. A
compiler needs no GPU, and would keep every other gate from timing for seconds.
"""

import contextlib
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch

from ..common.device import Device, flush_bytes
from ..common.vocabulary import Need

# A module, and its function that compiles.
_COMPILERS = (
    ("triton.compiler", "compile"),
    ("triton.runtime.build", "_build"),  # each kernel's launcher
    ("cupy.cuda.compiler", "_compile_using_nvrtc_no_warning"),
    ("torch.cuda._utils", "_nvrtc_compile"),
    ("cuda.bindings.nvrtc", "nvrtcCompileProgram"),
)
# Dynamo's callbacks also come round these, which run kernels.
_TRIGGERS_ON_DEVICE = ("TRITON_AUTOTUNING", "CUDAGRAPH_RECORDING")


def _steady_inductors_tuner() -> None:
    """Gives it the windows' flush of the cache.

    Behind its own, shorter one the GPU's queue drains. It then times the host, and chooses among
    short kernels by chance.
    """
    with contextlib.suppress(ImportError):
        from torch._inductor.runtime.benchmarking import benchmarker

        benchmarker.L2_cache_size = flush_bytes()


class NeedWatch:
    """`tell` returns once the need is met, which lasts until the worker's next reply."""

    def __init__(self, tell: Callable[[Need], None], device: Device) -> None:
        self._tell, self._device, self._pid = tell, device, os.getpid()
        # A backward pass tunes on autograd's threads.
        self._lock = threading.Lock()
        self._need: Need | None = None  # None while nothing is watched
        self._known_shapes: set[tuple[torch.Size, ...]] = set()
        self._unhooked = list(_COMPILERS)
        self._dynamo_compiles = contextlib.ExitStack()
        create = torch.cuda.Event.__new__

        # Triton's autotuner and Inductor's both begin by making such events.
        def create_watched(
            kind: type, enable_timing: bool = False, *rest: Any, **named: Any
        ) -> Any:
            if enable_timing:
                self._change_to(Need.ALONE)
            return create(kind, enable_timing, *rest, **named)

        torch.cuda.Event.__new__ = staticmethod(create_watched)

    @contextlib.contextmanager
    def watching(self, inputs: Sequence[torch.Tensor] = ()) -> Iterator[None]:
        """Round the model's code."""
        self._hook_compilers()
        self._need = Need.SHARE
        shapes = tuple(tensor.shape for tensor in inputs)
        # cuDNN tunes out of sight, once for each shape.
        if shapes and torch.backends.cudnn.benchmark and shapes not in self._known_shapes:
            self._known_shapes.add(shapes)
            self._change_to(Need.ALONE)
        try:
            yield
        finally:
            with self._lock:
                self._need = None

    def _hook_compilers(self) -> None:
        """Those that are loaded by now, as each takes long to import."""
        for name, function in list(self._unhooked):
            if compiler := getattr(sys.modules.get(name), function, None):
                setattr(sys.modules[name], function, self.resting()(compiler))
                self._unhooked.remove((name, function))
        handler = getattr(sys.modules.get("torch._dynamo"), "callback_handler", None)
        if handler and self._begin_dynamo not in handler.start_callbacks:
            handler.register_start_callback(self._begin_dynamo)
            handler.register_end_callback(lambda *_: self._dynamo_compiles.close())

    def _begin_dynamo(self, *details: Any) -> None:
        if not any(each.callback_trigger.name in _TRIGGERS_ON_DEVICE for each in details):
            self._dynamo_compiles.enter_context(self.resting())
        if torch.cuda.is_initialized():
            _steady_inductors_tuner()

    @contextlib.contextmanager
    def resting(self, need: Need = Need.NOTHING) -> Iterator[None]:
        """Round code that keeps nobody from timing."""
        before = self._need
        if before is None or before is Need.NOTHING or not self._comes_to_rest():
            yield
            return
        self._change_to(need)
        try:
            yield
        finally:
            self._change_to(before)

    def _comes_to_rest(self) -> bool:
        """Beside a compiling thread the main one may go on, and a capture allows no wait."""
        if threading.current_thread() is not threading.main_thread() or os.getpid() != self._pid:
            return False
        if torch.cuda.is_initialized():
            if torch.cuda.is_current_stream_capturing():
                return False
            self._device.synchronize()
        return True

    def _change_to(self, need: Need) -> None:
        if os.getpid() != self._pid:
            return
        with self._lock:
            if self._need not in (None, need):
                self._need = need
                self._tell(need)
