"""Which format a problem is written in."""

from pathlib import Path

from ..common.errors import UsageError
from .file_kinds import is_python
from .kernelbench import KernelBenchProblem
from .problem import Problem


def open_problem(path: Path) -> Problem:
    """Runs none of the problem's code. For a folder, the tool has named the file that heads it."""
    if is_python(path, path.read_bytes()):
        return KernelBenchProblem(path)
    raise UsageError(
        f"the problem {path} is in no known format: gate takes a KernelBench file in Python, or "
        "a folder with a task.yml or a definition.json"
    )
