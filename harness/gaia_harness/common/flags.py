"""Process-wide state that a model's file can change: PyTorch's flags, and the timers."""

import contextlib
import functools
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import torch

Flags = dict[str, Any]

_BACKENDS = "torch.backends."


class _Flag(NamedTuple):
    read: Callable[[], Any]
    write: Callable[[Any], object]


def _resolve(dotted: str) -> Any:
    root, *rest = dotted.split(".")
    return functools.reduce(getattr, rest, {"torch": torch, "time": time}[root])


def _attribute(dotted: str) -> _Flag:
    owner, _, name = dotted.rpartition(".")
    return _Flag(lambda: _resolve(dotted), lambda value: setattr(_resolve(owner), name, value))


def _attributes(*names: str) -> dict[str, _Flag]:
    return {_BACKENDS + name: _attribute(_BACKENDS + name) for name in names}


def _precision(dotted: str, backend: str, operation: str) -> _Flag:
    """It inherits from the flags above it until it is set, and must do so again when put back."""
    if hasattr(torch.backends, "_get_fp32_precision_state"):
        read: Any = torch._C._get_fp32_precision_getter
        write: Any = torch._C._set_fp32_precision_setter
        return _Flag(
            functools.partial(read, backend, operation, raw=True),
            functools.partial(write, backend, operation, raw=True),
        )
    # Older releases show only the value that results.
    flag = _attribute(dotted)

    def inherit_or_write(value: str) -> None:
        flag.write("none")
        if flag.read() != value:
            flag.write(value)

    return _Flag(flag.read, inherit_or_write)


def _precisions(*owners: str) -> dict[str, _Flag]:
    flags = {}
    for owner in owners:
        name = f"{_BACKENDS}{owner}.fp32_precision"
        backend, _, operation = owner.replace("cudnn", "cuda").partition(".")
        flags[name] = _precision(name, backend, operation or "all")
    return flags


def _reduction(dtype: str) -> dict[str, _Flag]:
    """The second flag is read alone, and written as a pair with the first."""
    name = f"{_BACKENDS}cuda.matmul.allow_{dtype}_reduced_precision_reduction"
    flag, split_k = _attribute(name), f"{name}_split_k"
    return {
        name: flag,
        split_k: _Flag(_attribute(split_k).read, lambda value: flag.write((flag.read(), value))),
    }


# In the order in which they are set: writing one can change those below it.
_FLAGS = {
    **_attributes("fp32_precision"),
    **_precisions("cudnn"),
    **_attributes("cuda.matmul.allow_tf32", "cudnn.allow_tf32"),
    "torch.set_float32_matmul_precision": _Flag(
        torch.get_float32_matmul_precision, torch.set_float32_matmul_precision
    ),
    **_precisions("cuda.matmul", "cudnn.conv", "cudnn.rnn"),
    **_precisions("mkldnn.matmul", "mkldnn.conv", "mkldnn.rnn"),
    **_reduction("fp16"),
    **_reduction("bf16"),
    **_attributes("cuda.matmul.allow_fp16_accumulation"),
    **_attributes("cudnn.benchmark", "cudnn.deterministic", "cudnn.enabled"),
    # Only cuBLASLt can do without split-K.
    "torch.backends.cuda.preferred_blas_library": _Flag(
        lambda: torch.backends.cuda.preferred_blas_library().name.lower(),
        torch.backends.cuda.preferred_blas_library,
    ),
    "torch.backends.cuda.allow_fp16_bf16_reduction_math_sdp": _Flag(
        torch.backends.cuda.fp16_bf16_reduction_math_sdp_allowed,
        torch.backends.cuda.allow_fp16_bf16_reduction_math_sdp,
    ),
    **{
        f"torch.backends.cuda.enable_{kind}_sdp": _Flag(
            getattr(torch.backends.cuda, f"{kind}_sdp_enabled"),
            getattr(torch.backends.cuda, f"enable_{kind}_sdp"),
        )
        for kind in ("flash", "mem_efficient", "math", "cudnn")
    },
    "torch.set_default_dtype": _Flag(
        lambda: str(torch.get_default_dtype()).removeprefix("torch."),
        lambda name: torch.set_default_dtype(getattr(torch, name)),
    ),
    "torch.set_default_device": _Flag(
        lambda: torch.empty(0).device.type,
        lambda name: torch.set_default_device(None if name == "cpu" else name),
    ),
    "torch.use_deterministic_algorithms": _Flag(
        torch.are_deterministic_algorithms_enabled, torch.use_deterministic_algorithms
    ),
}
_TIMERS = (
    "torch.cuda.Event",
    "torch.cuda.Event.record",
    "torch.cuda.Event.elapsed_time",
    "torch.cuda.Event.synchronize",
    "torch.cuda.synchronize",
    "time.perf_counter",
    "time.time",
)


def _read(name: str) -> Any:
    """None where it cannot be read: PyTorch refuses the old TF32 flags once the new are set."""
    try:
        return _FLAGS[name].read()
    except (AttributeError, RuntimeError):
        return None


def read_flags() -> Flags:
    return {name: value for name in _FLAGS if (value := _read(name)) is not None}


def changed_flags(before: Flags) -> Flags:
    now = read_flags()
    changed = {name for name, value in now.items() if before.get(name) != value}
    if changed & {f"{_BACKENDS}fp32_precision", f"{_BACKENDS}cudnn.fp32_precision"}:
        # These start as TF32, and may have been set to stay so against the flags above them.
        changed.update(
            name for name in _precisions("cudnn.conv", "cudnn.rnn") if now[name] == "tf32"
        )
    return {name: value for name, value in now.items() if name in changed}


def set_flags(flags: Flags) -> None:
    for name, flag in _FLAGS.items():
        if name in flags and _read(name) != flags[name]:
            flag.write(flags[name])


def allow_tf32() -> None:
    torch.set_float32_matmul_precision("high")
    torch.backends.cudnn.allow_tf32 = True


def uses_tf32(library: str) -> bool:
    """Whether float32 work in `cuda.matmul`, `cudnn.rnn` or the rest of `cudnn` may use TF32."""
    owner = "cudnn.conv" if library == "cudnn" else library
    return bool(_resolve(f"{_BACKENDS}{owner}.fp32_precision") == "tf32")


def read_timers() -> dict[str, Any]:
    timers = {}
    for name in _TIMERS:
        with contextlib.suppress(AttributeError):
            timers[name] = _resolve(name)
    return timers
