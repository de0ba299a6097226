"""What the fixture `gate` gives a test."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING

import gaia_trace
import pytest

from .tally import GATE_REPORTS

if TYPE_CHECKING:
    from gaia_trace._options import GateOptions, PathArgument
    from typing_extensions import Unpack


class Gate:
    def __init__(self, item: pytest.Item) -> None:
        self._item = item

    def __call__(
        self,
        problem: PathArgument,
        candidate: PathArgument,
        *,
        min_speedup: float | None = None,
        **options: Unpack[GateOptions],
    ) -> gaia_trace.Report:
        __tracebackhide__ = True
        if min_speedup is not None and not min_speedup > 0:
            raise ValueError(f"min_speedup must be a positive ratio, not {min_speedup}")
        report = gaia_trace.gate(problem, candidate, **options)
        stored = dataclasses.asdict(dataclasses.replace(report, stdout="", stderr=""))
        self._item.stash.setdefault(GATE_REPORTS, []).append(stored)
        if not report.passed:
            pytest.fail(f"gaia-trace gate: {report.verdict}\n\n{report.stderr}", pytrace=False)
        if min_speedup is not None and (report.speedup or 0) < min_speedup:
            message = f"the speed-up is {report.speedup}×, and {min_speedup}× was asked for"
            finding = {"rule": "regression", "severity": "error", "message": message}
            stored.update(verdict="reject", speedup=None, findings=[finding, *stored["findings"]])
            pytest.fail(f"gaia-trace gate: {message}\n\n{report.stderr}", pytrace=False)
        return report
