"""Telling what kind of file the user has named, without running it."""

import ast
from pathlib import Path

from ..common.errors import UsageError

CUDA_ENDINGS = (".cu",)
CPP_ENDINGS = (".cpp", ".cc", ".cxx", ".c")
# Much JSON and some YAML would pass for Python.
_OTHER_ENDINGS = (*CUDA_ENDINGS, *CPP_ENDINGS, ".json", ".jsonl", ".ipynb", ".yml", ".yaml")


def is_python(path: Path, content: bytes) -> bool:
    """One that ends in .py counts whatever it holds, and one of an unknown ending if it parses."""
    if path.suffix in (".py", *_OTHER_ENDINGS):
        return path.suffix == ".py"
    try:
        ast.parse(content)
    except (SyntaxError, ValueError):
        return False
    return True


def unknown_candidate(path: Path, problem: str, kinds: str) -> UsageError:
    return UsageError(f"the candidate {path} is in no known format: {problem} takes {kinds}")
