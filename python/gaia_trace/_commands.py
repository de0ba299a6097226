"""One function for each command that gives a report."""

from __future__ import annotations

import dataclasses
import json
import os
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ._options import (
    AnalyzeOptions,
    CompareOptions,
    GateOptions,
    PathArgument,
    RunOptions,
    VerifyOptions,
    option_words,
)
from ._tool import ToolError, call_tool
from .report import Report

if TYPE_CHECKING:
    from typing_extensions import Unpack


def run(
    command: Sequence[PathArgument],
    *,
    cwd: PathArgument | None = None,
    env: Mapping[str, str] | None = None,
    **options: Unpack[RunOptions],
) -> Report:
    """Records one run of a program and judges it. The trace is kept only with `output`."""
    return _report([], options, _words_of(command), records=True, cwd=cwd, env=env)


def verify(
    command: Sequence[PathArgument],
    *,
    cwd: PathArgument | None = None,
    env: Mapping[str, str] | None = None,
    **options: Unpack[VerifyOptions],
) -> Report:
    """As `run`, and also forces synchronization and sees that results repeat."""
    return _report(["verify"], options, _words_of(command), records=True, cwd=cwd, env=env)


def gate(
    reference: PathArgument,
    candidate: PathArgument,
    *,
    cwd: PathArgument | None = None,
    env: Mapping[str, str] | None = None,
    **options: Unpack[GateOptions],
) -> Report:
    """Checks a candidate's results, and then its speed-up. `python` defaults to this one."""
    options["python"] = options.get("python") or sys.executable
    return _report(["gate"], options, [reference, candidate], records=True, cwd=cwd, env=env)


def analyze(trace: PathArgument, **options: Unpack[AnalyzeOptions]) -> Report:
    """Judges a saved trace. Needs no GPU."""
    return _report(["analyze"], options, [trace])


def compare(
    baseline: PathArgument, candidate: PathArgument, **options: Unpack[CompareOptions]
) -> Report:
    """Shows where the speed-up between two saved traces came from. Needs no GPU."""
    return _report(["compare"], options, [baseline, candidate])


def _words_of(command: Sequence[PathArgument]) -> Sequence[PathArgument]:
    if isinstance(command, str | bytes | os.PathLike):
        raise TypeError(f"the command must be a list of words, not {command!r}")
    return command


def _report(
    subcommand: Sequence[str],
    options: Mapping[str, object],
    operands: Sequence[PathArgument],
    *,
    records: bool = False,
    cwd: PathArgument | None = None,
    env: Mapping[str, str] | None = None,
) -> Report:
    with tempfile.TemporaryDirectory(prefix="gaia-trace-") as folder:
        scratch = Path(folder).absolute()
        report = scratch / "report.json"
        if records and options.get("output") is None:
            options = {**options, "output": scratch / "discarded.gaiatrace"}
        words = [*subcommand, f"--json={report}", *option_words(options), "--", *operands]
        stdout, stderr = call_tool(words, scratch, cwd, env)
        if not report.exists():
            raise ToolError(f"gaia-trace wrote no report\n{stdout}{stderr}".strip())
        parsed = Report.from_dict(json.loads(report.read_text()))
    return dataclasses.replace(parsed, stdout=stdout, stderr=stderr)
