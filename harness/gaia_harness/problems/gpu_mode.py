"""The tasks of GPU MODE's leaderboards.

`task.yml` lists files, which import each other as if they lay in one folder, and the arguments of
`generate_input` for each test and benchmark. The candidate defines `custom_kernel(data)`.
"""

import importlib.util
import os
import sys
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import Any

from torch import Tensor

from ..common.errors import UsageError
from ..common.job import Options
from .documents import Fields
from .file_kinds import is_python, unknown_candidate
from .function_problem import FunctionProblem
from .loading import CANDIDATE_MODULE, REFERENCE_MODULE, find_entry, import_file, tensors_of
from .problem import Entry, Sizes, Terms
from .source_view import is_file, shown_path
from .stated_bounds import StatedBounds, StatedChecker
from .workloads import Workload

_SUBMISSION = "@SUBMISSION@"
_REFERENCE = "reference.py"
_CHECKER = "check_implementation"


class _FlatFolder:
    """An entry of sys.path that has each of a task's files under the task's name for it."""

    def __init__(self, files: dict[str, Path]) -> None:
        self._files = files

    def find_spec(self, name: str, target: Any = None) -> ModuleSpec | None:
        path = self._files.get(f"{name}.py")
        return importlib.util.spec_from_file_location(name, shown_path(path)) if path else None


class GpuModeProblem(FunctionProblem):
    terms = Terms(
        reference="ref_kernel",
        reference_call="ref_kernel",
        inputs="generate_input()",
        missing_entry_fix="define custom_kernel(data), or name the function with --entry",
    )

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        task = Fields.from_yaml(path)
        if task.get("multi_gpu", bool, default=False):
            raise UsageError(f"the task {path} needs several GPUs, and gate gives a candidate one")
        if (language := task.get("lang", str, default="py")) != "py":
            raise task.fault(f"its language is `{language}`, and gate takes tasks in `py`")
        self._files = {
            file.get("name", str): Path(os.path.normpath(path.parent / file.get("source", str)))
            for file in task.listed_parts("files")
            if file.get("source", str) != _SUBMISSION
        }
        if _REFERENCE not in self._files:
            raise task.fault(f"`files` lists no {_REFERENCE}")
        self._workloads: list[Workload] = []
        self._seeds: dict[str, int | None] = {}
        for kind in ("test", "benchmark"):
            for number, case in enumerate(task.listed_parts(f"{kind}s", default=[])):
                sizes = {key: value for key, value in case.values.items() if key != "seed"}
                self._workloads.append(Workload(f"{kind}-{number}", sizes, kind == "benchmark"))
                self._seeds[f"{kind}-{number}"] = case.get("seed", int, default=None)
        if not self._workloads:
            raise task.fault("it has neither `tests` nor `benchmarks`")

    def workloads(self) -> list[Workload]:
        return self._workloads

    def admit(self, candidate: Path, content: bytes, options: Options) -> None:
        if not is_python(candidate, content):
            raise unknown_candidate(candidate, "a GPU MODE task", "a submission in Python")

    def import_candidate(self, path: Path, options: Options) -> Entry:
        module = import_file(path, CANDIDATE_MODULE, options.seed, ahead=self._flat_folder())
        return find_entry(module, [options.entry or "custom_kernel"], path)

    def import_reference(self, options: Options) -> None:
        self.refuse_model_options(options)
        path = self._files[_REFERENCE]
        if not is_file(path):
            raise UsageError(f"{self.path} lists {path}, which does not exist")
        self._module = import_file(path, REFERENCE_MODULE, options.seed, ahead=self._flat_folder())
        for name in ("generate_input", "ref_kernel"):
            if not callable(getattr(self._module, name, None)):
                raise UsageError(f"the reference {path} defines no {name}")

    def _flat_folder(self) -> str:
        sys.path_importer_cache[str(self.path)] = _FlatFolder(self._files)
        return str(self.path)

    def reference_entry(self) -> Entry:
        return self._module.ref_kernel

    def inputs(self, workload: Workload, seed: int, sizes: Sizes) -> list[Any]:
        """Seed 0 gives the task's own input."""
        own_seed = self._seeds[workload.name]
        seeding = {} if own_seed is None else {"seed": own_seed + seed}
        return [self._module.generate_input(**workload.parameters, **seeding)]

    def held_tensors(self) -> list[Tensor]:
        return tensors_of(self._module)

    def stated_bounds(self, workload: Workload) -> StatedBounds | None:
        return StatedChecker(_CHECKER, self._complaint) if hasattr(self._module, _CHECKER) else None

    def _complaint(self, arguments: list[Any], result: Any) -> str:
        answer = getattr(self._module, _CHECKER)(arguments[0], result)
        if isinstance(answer, str):
            return answer  # Older tasks give only a message, which is empty on success.
        is_right, message = answer if isinstance(answer, tuple | list) else (answer, "")
        return "" if is_right else str(message).strip() or "no"
