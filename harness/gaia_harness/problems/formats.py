"""Which format a problem is written in."""

from pathlib import Path

from ..common.errors import UsageError
from .documents import read_bytes
from .file_kinds import is_python
from .gpu_mode import GpuModeProblem
from .kernelbench import KernelBenchProblem
from .problem import Problem
from .sol_execbench import SolExecBenchProblem


def open_problem(path: Path) -> Problem:
    """Runs none of the problem's code. For a folder, the tool has named the file that heads it."""
    if path.suffix in (".yml", ".yaml"):
        return GpuModeProblem(path)
    if path.suffix == ".json":
        return SolExecBenchProblem(path)
    if is_python(path, read_bytes(path)):
        return KernelBenchProblem(path)
    raise UsageError(
        f"the problem {path} is in no known format: gate takes a KernelBench file in Python, or "
        "a folder with a task.yml or a definition.json"
    )
