"""Process-wide state that a model's file can change: PyTorch's flags, and the timers."""

import contextlib
import functools
import time
from typing import Any

import torch

_ATTRIBUTES = (
    "cuda.matmul.allow_tf32",
    "cuda.matmul.fp32_precision",
    "cuda.matmul.allow_fp16_reduced_precision_reduction",
    "cuda.matmul.allow_bf16_reduced_precision_reduction",
    "cuda.matmul.allow_fp16_accumulation",
    "cudnn.allow_tf32",
    "cudnn.conv.fp32_precision",
    "cudnn.benchmark",
    "cudnn.deterministic",
    "cudnn.enabled",
)
_FUNCTIONS = {
    "torch.set_float32_matmul_precision": (
        torch.get_float32_matmul_precision,
        torch.set_float32_matmul_precision,
    ),
    "torch.set_default_dtype": (
        lambda: str(torch.get_default_dtype()).removeprefix("torch."),
        lambda name: torch.set_default_dtype(getattr(torch, name)),
    ),
    "torch.set_default_device": (
        lambda: torch.empty(0).device.type,
        lambda name: torch.set_default_device(None if name == "cpu" else name),
    ),
    "torch.use_deterministic_algorithms": (
        torch.are_deterministic_algorithms_enabled,
        torch.use_deterministic_algorithms,
    ),
    **{
        f"torch.backends.cuda.enable_{kind}_sdp": (
            getattr(torch.backends.cuda, f"{kind}_sdp_enabled"),
            getattr(torch.backends.cuda, f"enable_{kind}_sdp"),
        )
        for kind in ("flash", "mem_efficient", "math")
    },
}
_BACKENDS = "torch.backends."
_TIMERS = (
    "torch.cuda.Event",
    "torch.cuda.Event.record",
    "torch.cuda.Event.elapsed_time",
    "torch.cuda.Event.synchronize",
    "torch.cuda.synchronize",
    "time.perf_counter",
    "time.time",
)

Flags = dict[str, Any]


def _resolve(dotted: str) -> Any:
    root, *rest = dotted.split(".")
    return functools.reduce(getattr, rest, {"torch": torch, "time": time}[root])


def read_flags() -> Flags:
    flags = {}
    readers = {_BACKENDS + n: functools.partial(_resolve, _BACKENDS + n) for n in _ATTRIBUTES}
    for name, read in {**readers, **{n: pair[0] for n, pair in _FUNCTIONS.items()}}.items():
        # Releases differ in their flags, and refuse the old TF32 ones once the new are set.
        with contextlib.suppress(AttributeError, RuntimeError):
            flags[name] = read()
    return flags


def changed_flags(before: Flags) -> Flags:
    return {name: value for name, value in read_flags().items() if before.get(name) != value}


def set_flags(flags: Flags) -> None:
    current = read_flags()
    for name, value in flags.items():
        if current.get(name) == value:
            continue
        if name in _FUNCTIONS:
            _FUNCTIONS[name][1](value)
        else:
            owner, _, attribute = name.rpartition(".")
            setattr(_resolve(owner), attribute, value)
        current = read_flags()  # Setting one can change others.


def allow_tf32() -> None:
    torch.set_float32_matmul_precision("high")
    torch.backends.cudnn.allow_tf32 = True


def uses_tf32(library: str) -> bool:
    """Whether float32 work in `cudnn` or `cuda.matmul` may use TF32 in this process."""
    flags = read_flags()
    precision = "cudnn.conv" if library == "cudnn" else library
    return bool(flags.get(f"{_BACKENDS}{library}.allow_tf32")) or (
        flags.get(f"{_BACKENDS}{precision}.fp32_precision") == "tf32"
    )


def read_timers() -> dict[str, Any]:
    timers = {}
    for name in _TIMERS:
        with contextlib.suppress(AttributeError):
            timers[name] = _resolve(name)
    return timers
