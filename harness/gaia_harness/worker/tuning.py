"""Gets the GPU alone for a model that times its own kernels, to choose among them.

Beside other work an autotuner may keep a slow kernel, and no later timing would show why.
"""

import contextlib
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch


class TuningWatch:
    """`ask` returns once the GPU is this worker's alone, which lasts until its next reply."""

    def __init__(self, ask: Callable[[], None]) -> None:
        self._ask, self._pid = ask, os.getpid()
        # A backward pass tunes on autograd's threads.
        self._lock = threading.Lock()
        self._may_ask = False
        self._known_shapes: set[tuple[torch.Size, ...]] = set()
        create = torch.cuda.Event.__new__

        # Triton's autotuner and Inductor's both begin by making such events.
        def create_watched(
            kind: type, enable_timing: bool = False, *rest: Any, **named: Any
        ) -> Any:
            if enable_timing:
                self._ask_once()
            return create(kind, enable_timing, *rest, **named)

        torch.cuda.Event.__new__ = staticmethod(create_watched)

    @contextlib.contextmanager
    def watching(self, inputs: Sequence[torch.Tensor] = ()) -> Iterator[None]:
        """Round the model's code, outside the windows."""
        self._may_ask = True
        shapes = tuple(tensor.shape for tensor in inputs)
        # cuDNN tunes out of sight, once for each shape.
        if shapes and torch.backends.cudnn.benchmark and shapes not in self._known_shapes:
            self._known_shapes.add(shapes)
            self._ask_once()
        try:
            yield
        finally:
            with self._lock:
                self._may_ask = False

    def _ask_once(self) -> None:
        if os.getpid() != self._pid:
            return
        with self._lock:
            if self._may_ask:
                self._may_ask = False
                self._ask()
