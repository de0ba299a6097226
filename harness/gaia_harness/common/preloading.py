"""What a compiler does first in any process, with no GPU: imports, and hashing its own files."""

import contextlib
import importlib
import os

# A module, and a function of it that remembers its result.
_Step = tuple[str, str | None]

_TRITON: list[_Step] = [
    ("triton.runtime.cache", "triton_key"),
    ("triton.compiler.compiler", "triton_key"),
]
_INDUCTOR: list[_Step] = [
    ("torch._dynamo", None),
    ("torch._inductor.codecache", "torch_key"),
    ("torch._inductor.compile_fx", None),
    ("torch._inductor.runtime.triton_heuristics", None),
    ("torch._inductor.codegen.triton", None),
    ("torch.export._trace", None),
]
# With it, asking whether there is a GPU does not start CUDA.
_ASKS_NVML = "PYTORCH_NVML_BASED_CUDA_CHECK"


def _take(steps: list[_Step]) -> None:
    for name, function in steps:
        # Each only saves time, so one that this version lacks is left out.
        with contextlib.suppress(ImportError, AttributeError):
            module = importlib.import_module(name)
            if function:
                getattr(module, function)()


def preload_triton() -> None:
    _take(_TRITON)


def preload_inductor() -> None:
    os.environ[_ASKS_NVML] = "1"
    _take(_TRITON + _INDUCTOR)
    del os.environ[_ASKS_NVML]
