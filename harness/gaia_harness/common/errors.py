"""Errors in the user's files: saying what they are, and where."""

import inspect
import traceback
from dataclasses import dataclass
from pathlib import Path
from typing import Any


class UsageError(Exception):
    """A broken reference or a bad option: there is no verdict."""


@dataclass(frozen=True)
class Location:
    """A line of source code. `file` is empty where it is not known."""

    file: str = ""
    line: int = 0
    function: str = ""


def summarise(error: BaseException) -> str:
    """An exception in one line."""
    lines = str(error).strip().splitlines()
    return type(error).__name__ + (f": {lines[0][:300]}" if lines else "")


def locate(error: BaseException, source: Path) -> Location:
    """The innermost line in `source`, or in a file beside it, that an exception came through."""
    if isinstance(error, SyntaxError) and error.filename:
        return Location(error.filename, error.lineno or 0)
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if Path(frame.filename).parent == source.parent:
            return Location(frame.filename, frame.lineno or 0, frame.name)
    return Location()


def definition_of(entry: Any) -> Location:
    """Where a function, or the forward method of a class, is written."""
    code = getattr(inspect.unwrap(getattr(entry, "forward", entry)), "__code__", None)
    if code is None:
        return Location()
    return Location(code.co_filename, code.co_firstlineno, code.co_name)
