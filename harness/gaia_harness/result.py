"""What a job reports, and the failures that end it early."""

import inspect
import traceback
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from .channel import Message


class UsageError(Exception):
    """A broken reference or a bad option: there is no verdict."""


@dataclass
class Finding:
    rule: str
    message: str
    explanation: str
    fix: str
    severity: str = "error"
    count: int = 1
    file: str = ""
    line: int = 0
    function: str = ""
    output: str = ""
    stage: str = ""

    def at(self, place: Message) -> "Finding":
        self.file, self.function = str(place.get("file", "")), str(place.get("function", ""))
        self.line = int(place.get("line", 0))
        return self


@dataclass
class Result:
    checks: list[Message] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    causes: list[Message] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    settings: dict[str, str] = field(default_factory=dict)
    timing: Message | None = None

    @property
    def rejected(self) -> bool:
        return any(finding.severity == "error" for finding in self.findings)

    def check(self, gate: int, name: str, status: str, detail: str) -> None:
        """Records a check. A later outcome of the same check replaces the earlier one."""
        entry = {"gate": gate, "name": name, "status": status, "detail": detail}
        for earlier in self.checks:
            if (earlier["gate"], earlier["name"]) == (gate, name):
                earlier.update(entry)
                return
        self.checks.append(entry)

    def cause(self, name: str, message: str, retryable: bool = False) -> None:
        self.causes.append({"id": name, "message": message, "retryable": retryable})

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def as_message(self) -> Message:
        return asdict(self)


def summarise(error: BaseException) -> str:
    """An exception in one line."""
    lines = str(error).strip().splitlines()
    return type(error).__name__ + (f": {lines[0][:300]}" if lines else "")


def locate(error: BaseException, source: Path) -> Message:
    """The innermost place in `source`, or in a file beside it, that an exception came through."""
    if isinstance(error, SyntaxError) and error.filename:
        return {"file": error.filename, "line": error.lineno or 0, "function": ""}
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if Path(frame.filename).parent == source.parent:
            return {"file": frame.filename, "line": frame.lineno or 0, "function": frame.name}
    return {}


def definition_of(entry: Any) -> Message:
    """Where a function, or the forward method of a class, is written."""
    code = getattr(inspect.unwrap(getattr(entry, "forward", entry)), "__code__", None)
    if code is None:
        return {}
    return {"file": code.co_filename, "line": code.co_firstlineno, "function": code.co_name}


def listing(names: list[str], most: int = 4) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
