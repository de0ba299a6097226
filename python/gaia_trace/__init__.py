"""Runs gaia-trace, and returns its report as objects."""

from ._commands import analyze, compare, gate, run, verify
from ._pool import Pool, ReportFuture, Source
from ._tool import ToolError, find_tool
from .report import Benchmark, Finding, Report

__all__ = [
    "Benchmark",
    "Finding",
    "Pool",
    "Report",
    "ReportFuture",
    "Source",
    "ToolError",
    "analyze",
    "compare",
    "find_tool",
    "gate",
    "run",
    "verify",
]
