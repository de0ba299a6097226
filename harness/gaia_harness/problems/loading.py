"""Importing a user's file and moving its tensors, the same way in every process and format."""

import importlib.machinery
import importlib.util
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

import torch
from torch import Tensor

from ..common.device import Device, seed_everything
from ..common.job import Options
from ..common.operator_mode import tensors_in
from .problem import Entry, MissingEntry
from .source_view import shown_path

REFERENCE_MODULE = "gaia_reference"
CANDIDATE_MODULE = "gaia_candidate"
# fp32 casts nothing, so that a problem written in another type stays in it.
CAST_TO = {"fp32": None, "fp16": torch.float16, "bf16": torch.bfloat16}


def import_file(
    path: Path, name: str, seed: int, given: dict[str, Any] | None = None
) -> ModuleType:
    """`given` are names that the file finds defined."""
    shown = shown_path(path)
    loader = importlib.machinery.SourceFileLoader(name, str(shown))
    spec = importlib.util.spec_from_file_location(name, shown, loader=loader)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    vars(module).update(given or {})
    # The second serves what the view lacks.
    sys.path[:0] = [str(shown.parent), str(path.parent)]
    importlib.invalidate_caches()
    seed_everything(seed)
    loader.exec_module(module)
    return module


def find_entry(module: Any, names: list[str], path: Path) -> Entry:
    """The first of `names` that the candidate defines."""
    for name in names:
        if callable(entry := getattr(module, name, None)):
            return entry
    defined = [
        name
        for name, value in vars(module).items()
        if getattr(value, "__module__", "") == getattr(module, "__name__", None) and callable(value)
    ]
    others = f"; it defines {', '.join(defined[:8])}" if defined else ""
    raise MissingEntry(f"{path.name} defines no {', and no function '.join(names)}{others}")


def tensors_of(module: ModuleType) -> list[Tensor]:
    return tensors_in([value for name, value in vars(module).items() if name != "__builtins__"])


def to_device(tensor: Tensor, device: Device, options: Options) -> Tensor:
    dtype = CAST_TO[options.precision] if tensor.is_floating_point() else None
    return tensor.detach().to(device=device.kind, dtype=dtype)
