"""KernelBench's format.

The reference is a Python file with `Model`, `get_inputs()` and `get_init_inputs()`, and here it
may have `get_edge_inputs()` too. The candidate is one with `ModelNew`, or a flat `forward`.
"""

import contextlib
import inspect
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

from ..common.device import Device, seed_everything
from ..common.errors import UsageError
from ..common.job import Options
from .extensions import build_extension, is_extension, model_round
from .file_kinds import CUDA_ENDINGS, is_python, unknown_candidate
from .loading import (
    CANDIDATE_MODULE,
    CAST_TO,
    REFERENCE_MODULE,
    find_entry,
    import_file,
    tensors_of,
    to_device,
)
from .problem import Entry, Problem, Sizes, Terms
from .shared_names import borrowed_names
from .source_view import shown_path
from .toolchains import require_compilers
from .workloads import Workload

_REQUIRED = ("Model", "get_inputs", "get_init_inputs")


class KernelBenchProblem(Problem):
    terms = Terms(
        reference="Model",
        reference_call="Model.forward",
        constructor_arguments="get_init_inputs()",
        inputs="get_inputs()",
        edge_inputs="get_edge_inputs()",
        edge_input="get_edge_inputs()[{index}]",
        missing_entry_fix="define a class ModelNew or export forward, or name another with --entry",
    )

    def admit(self, candidate: Path, content: bytes, options: Options) -> None:
        if is_extension(candidate):
            require_compilers(with_cuda=candidate.suffix in CUDA_ENDINGS)
        elif not is_python(candidate, content):
            raise unknown_candidate(
                candidate, "a KernelBench problem", "a Python, .cu or .cpp file"
            )

    def import_candidate(self, path: Path, options: Options) -> Entry:
        if is_extension(path):
            function = build_extension(path, options)
            self.import_reference(options)
            return model_round(self._module.Model, function)
        # KernelBench runs a candidate in the namespace that its reference has filled.
        given = {}
        if names := borrowed_names(shown_path(path), shown_path(self.path)):
            self.import_reference(options)
            given = {name: value for name, value in vars(self._module).items() if name in names}
        module = import_file(path, CANDIDATE_MODULE, options.seed, given)
        return find_entry(
            module, [options.entry] if options.entry else ["ModelNew", "forward"], path
        )

    def construct(
        self, entry: Entry, arguments: Sequence[Any], device: Device, options: Options
    ) -> Any:
        """As KernelBench does: seed, construct on the CPU, move, and leave the mode alone."""
        moved = tree_map_only(Tensor, lambda t: to_device(t, device, options).clone(), [*arguments])
        seed_everything(options.seed)
        with torch.no_grad():
            model = entry(*moved)
        if isinstance(model, torch.nn.Module):
            model.to(device=device.kind, dtype=CAST_TO[options.precision])
            if options.mode == "eval":
                model.eval()
        device.synchronize()
        return model

    def import_reference(self, options: Options) -> None:
        self._module = import_file(self.path, REFERENCE_MODULE, options.seed)
        missing = [name for name in _REQUIRED if not callable(getattr(self._module, name, None))]
        if missing:
            raise UsageError(f"the reference {self.path} defines no {' and no '.join(missing)}")

    def reference_entry(self) -> Entry:
        return self._module.Model

    def constructor_arguments(self, sizes: Sizes) -> list[Any]:
        with self._sizes_set(sizes):
            return list(self._module.get_init_inputs())

    def inputs(self, workload: Workload, seed: int, sizes: Sizes) -> list[Any]:
        with self._sizes_set(sizes):
            arguments = self._module.get_inputs()
        if not isinstance(arguments, list | tuple):
            raise UsageError(
                f"the reference is broken: get_inputs() returns a {type(arguments).__name__}, "
                "not a list of arguments"
            )
        return list(arguments)

    def edge_inputs(self, workload: Workload) -> list[list[Any]]:
        given: Any = getattr(self._module, "get_edge_inputs", list)()
        if not isinstance(given, list | tuple) or not all(
            isinstance(arguments, list | tuple) for arguments in given
        ):
            raise UsageError(
                "the reference is broken: get_edge_inputs() must return a list of input lists"
            )
        return [list(arguments) for arguments in given]

    def input_names(self) -> list[str]:
        return list(inspect.signature(self._module.Model.forward).parameters)[1:]

    def size(self, name: str) -> int | None:
        value = getattr(self._module, name, None)
        return value if type(value) is int else None

    def held_tensors(self) -> list[Tensor]:
        return tensors_of(self._module)

    @contextlib.contextmanager
    def _sizes_set(self, sizes: Sizes) -> Iterator[None]:
        """A size is a module-level integer."""
        names = vars(self._module)
        before = {name: names[name] for name in sizes}
        names.update(sizes)
        try:
            yield
        finally:
            names.update(before)
