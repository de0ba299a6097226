"""What a reference can change in the judge that cannot be put back. The judge then retires."""

import builtins
import linecache
import math
import os
import re
import sys
from collections.abc import Iterable
from typing import Any

import torch

from ..common import flags

# These add to tables of PyTorch's that have no way of taking an entry out.
_REGISTRATION = re.compile(
    r"torch\.library|\bLibrary\(|custom_op|cpp_extension|load_library|register_module_"
    r"|_(dynamo|inductor)\b.*\bconfig"
)
_MODULES = (builtins, math, torch, torch.nn, torch.nn.functional, torch.nn.init, torch.linalg)
# Importing Dynamo wraps some functions, and so does the harness.
_OWN_WRAPPERS = ("/torch/_dynamo/", "/torch/_compile", "/gaia_harness/")
_SETTINGS = (
    flags.read_flags,
    os.getcwd,
    torch.get_num_threads,
    torch.is_grad_enabled,
    torch.is_inference_mode_enabled,
    torch.is_autocast_enabled,
    torch._C._len_torch_dispatch_stack,
    torch._C._len_torch_function_stack,
    lambda: torch.backends.mkldnn.enabled,
    # Compilers put their own folders there.
    lambda: {n: value for n, value in os.environ.items() if not n.endswith(("_DIR", "_PATH"))},
)


def _is_ours(value: Any) -> bool:
    file = getattr(getattr(value, "__code__", None), "co_filename", "")
    return any(part in file for part in _OWN_WRAPPERS)


class ProcessState:
    def __init__(self) -> None:
        layers = [value for value in vars(torch.nn).values() if isinstance(value, type)]
        owners = (*_MODULES, torch.fft, torch.special, torch.Tensor, *layers)
        self._names = [(owner, dict(vars(owner))) for owner in owners]
        self._settings = [read() for read in _SETTINGS]
        self.modules = set(sys.modules)

    def has_changed(self) -> bool:
        return self._settings != [read() for read in _SETTINGS] or any(
            value is not before.get(name) and callable(value) and not _is_ours(value)
            for owner, before in self._names
            for name, value in vars(owner).items()
        )


def leaves_traces(files: Iterable[str]) -> bool:
    """Whether importing these may have registered something, or has loaded native code."""
    return any(
        file.endswith(".so") or any(map(_REGISTRATION.search, linecache.getlines(file)))
        for file in files
    )
