"""Errors in the user's files: saying what they are, and where."""

import inspect
import os
import traceback
from dataclasses import dataclass
from pathlib import Path
from subprocess import CalledProcessError
from typing import Any

from .compilers import compiler_error


class UsageError(Exception):
    """A broken reference or a bad option: there is no verdict."""


@dataclass(frozen=True)
class Location:
    """A line of source code. `file` is empty where it is not known."""

    file: str = ""
    line: int = 0
    function: str = ""


def summarise(error: BaseException) -> str:
    """An exception in one line, with the compiler's own error if it has one."""
    text = str(error).strip()
    # Ninja's first command follows PyTorch's words.
    head = text.partition("\n")[0].partition(": [1/")[0][:300]
    detail = _triton_error(error) or compiler_error(f"{text}\n{_captured_output(error)}")
    parts = (
        [detail] if detail.startswith(head) else [head.rstrip(":"), detail] if detail else [head]
    )
    return ": ".join(filter(None, [type(error).__name__, *parts]))


def _triton_error(error: BaseException) -> str:
    """Its text begins with an excerpt. An error in a called function is in the cause alone."""
    if not hasattr(error, "error_message"):
        return ""
    while error.__cause__ and not getattr(error, "error_message", None):
        error = error.__cause__
    return " ".join(str(getattr(error, "error_message", error) or "").split())[:600]


def _captured_output(error: BaseException) -> str:
    streams = (error.stdout, error.stderr) if isinstance(error, CalledProcessError) else ()
    return "\n".join(os.fsdecode(stream) for stream in streams if stream)


def embedded_sources(container: Path) -> Path:
    """The folder by which the sources within a JSON file are named. It exists only in views."""
    return container.with_name(f"{container.name}.sources")


def locate(error: BaseException, source: Path) -> Location:
    """The innermost line in `source`, or in a file beside it, that an exception came through."""
    if isinstance(error, SyntaxError) and error.filename:
        return Location(error.filename, error.lineno or 0)
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        file = Path(frame.filename)
        if file.parent == source.parent or file.is_relative_to(embedded_sources(source)):
            return Location(frame.filename, frame.lineno or 0, frame.name)
    return Location()


def definition_of(entry: Any) -> Location:
    """Where a function, or the forward method of a class, is written."""
    code = getattr(inspect.unwrap(getattr(entry, "forward", entry)), "__code__", None)
    if code is None:
        return Location()
    return Location(code.co_filename, code.co_firstlineno, code.co_name)
