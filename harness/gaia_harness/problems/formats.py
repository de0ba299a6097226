"""Which format a problem is written in."""

from pathlib import Path

from .kernelbench import KernelBenchProblem
from .problem import Problem


def open_problem(path: Path) -> Problem:
    """Runs none of the problem's code."""
    return KernelBenchProblem(path)
