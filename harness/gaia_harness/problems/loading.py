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
from ..common.errors import embedded_sources
from ..common.job import Options
from ..common.operator_mode import tensors_in
from .problem import Entry, MissingEntry
from .source_view import shown_path

REFERENCE_MODULE = "gaia_reference"
CANDIDATE_MODULE = "gaia_candidate"
# fp32 casts nothing, so that a problem written in another type stays in it.
CAST_TO = {"fp32": None, "fp16": torch.float16, "bf16": torch.bfloat16}


def import_file(
    path: Path,
    name: str,
    seed: int,
    given: dict[str, Any] | None = None,
    ahead: str = "",
    as_package: bool = False,
) -> ModuleType:
    """`given` are names that the file finds defined, and `ahead` is where its imports look first.

    A package may import the files beside it by relative names.
    """
    shown = shown_path(path)
    loader = importlib.machinery.SourceFileLoader(name, str(shown))
    beside = [str(shown.parent)] if as_package else None
    spec = importlib.util.spec_from_file_location(
        name, shown, loader=loader, submodule_search_locations=beside
    )
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    vars(module).update(given or {})
    # The last serves what the view lacks.
    sys.path[:0] = filter(None, [ahead, str(shown.parent), str(path.parent)])
    importlib.invalidate_caches()
    seed_everything(seed)
    loader.exec_module(module)
    return module


def write_embedded(container: Path, texts: dict[Path, str]) -> Path:
    """Puts a JSON file's sources into the view. Gives the folder that they seem to be in."""
    folder = embedded_sources(container)
    for name, text in texts.items():
        file = shown_path(folder / name)
        file.parent.mkdir(parents=True, exist_ok=True)
        # Writing it again would have it built again.
        if not file.exists() or file.read_bytes() != text.encode():
            file.write_bytes(text.encode())
    return folder


def find_entry(module: Any, names: list[str], path: Path) -> Entry:
    """The first of `names` that the candidate defines."""
    for name in names:
        if callable(entry := getattr(module, name, None)):
            return entry
    defined = [
        name
        for name, value in getattr(module, "__dict__", {}).items()
        if getattr(value, "__module__", "") == getattr(module, "__name__", None) and callable(value)
    ]
    others = f"; it defines {', '.join(defined[:8])}" if defined else ""
    raise MissingEntry(f"{path.name} defines no {', and no function '.join(names)}{others}")


def tensors_of(module: ModuleType) -> list[Tensor]:
    return tensors_in([value for name, value in vars(module).items() if name != "__builtins__"])


def to_device(tensor: Tensor, device: Device, options: Options) -> Tensor:
    dtype = CAST_TO[options.precision] if tensor.is_floating_point() else None
    return tensor.detach().to(device=device.kind, dtype=dtype)
