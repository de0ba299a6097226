"""What the measurements share: the tool, a folder to work in, and the table of results."""

import json
import os
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn

BENCH = Path(__file__).resolve().parent.parent


@dataclass
class Setting:
    tool: Path
    work: Path
    rounds: int
    device: str  # on which `gate` runs
    missed: list[str] = field(default_factory=list)

    def traced(self, mode: str, name: str = "run") -> list[str]:
        """What to put before a command to run it in this mode."""
        if mode not in ("light", "cupti"):
            return []
        stem = self.work / f"{name}.{mode}"
        light = ["--light"] if mode == "light" else []
        return [str(self.tool), *light, "-o", f"{stem}.gaiatrace", "--json", f"{stem}.json", "--"]

    def report_size(self, what: str, name: str) -> None:
        """Of the latest traces with that name. Only launches inside a window count."""
        for mode, limit in (("light", 16), ("cupti", 32)):
            benchmarks = json.loads((self.work / f"{name}.{mode}.json").read_text())["benchmarks"]
            launches = sum(kernel["launches"] for b in benchmarks for kernel in b["kernels"])
            size = (self.work / f"{name}.{mode}.gaiatrace").stat().st_size / launches
            self.report(f"trace of {what}, {mode}", f"{size:.1f} B a launch", limit, size <= limit)

    def report(self, what: str, figure: str, target: object = "", holds: bool = True) -> None:
        verdict = "" if target == "" else f"{'ok' if holds else 'MISSED'} ({target})"
        print(f"{what:<44} {figure:<36} {verdict}".rstrip(), flush=True)
        if not holds:
            self.missed.append(what)


def pinned(count: int) -> list[str]:
    """To the last cores that this process may use: the first ones take most of the interrupts."""
    return ["taskset", "-c", ",".join(map(str, sorted(os.sched_getaffinity(0))[-count:]))]


def fail(message: str) -> NoReturn:
    print(f"overhead: {message}", file=sys.stderr)
    sys.exit(2)
