"""What a compiler does first in any process, with no GPU: imports, and hashing its own files."""

import contextlib
import importlib

# Each is only a saving of time, so one that this version lacks is left out.
_TRITON_STEPS = (("triton.runtime.cache", "triton_key"), ("triton.compiler.compiler", "triton_key"))
_INDUCTOR_STEPS = (("torch._inductor.codecache", "torch_key"),)


def _take(steps: tuple[tuple[str, str], ...]) -> None:
    for module, function in steps:
        with contextlib.suppress(ImportError, AttributeError):
            getattr(importlib.import_module(module), function)()


def preload_triton() -> None:
    _take(_TRITON_STEPS)


def preload_inductor() -> None:
    importlib.import_module("torch._dynamo")
    _take(_TRITON_STEPS + _INDUCTOR_STEPS)
