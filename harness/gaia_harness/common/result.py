"""What a job reports. The C++ program reads these as JSON, and stores them in the trace."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from .errors import Location
from .vocabulary import CauseId, Failure, Rule, Severity, Status


@dataclass
class Finding:
    rule: Rule
    message: str
    explanation: str
    fix: str
    severity: Severity = Severity.ERROR
    count: int = 1
    file: str = ""
    line: int = 0
    function: str = ""
    output: str = ""
    stage: str = ""
    failure: Failure | None = None

    def at(self, location: Location) -> "Finding":
        self.file, self.line, self.function = location.file, location.line, location.function
        return self


@dataclass
class Check:
    gate: int
    name: str
    status: Status
    detail: str


@dataclass(frozen=True)
class Cause:
    id: CauseId
    message: str
    retryable: bool


@dataclass(frozen=True)
class WorkerWindows:
    """Where the shim has logged a worker's windows, and how many of each kind to find there."""

    logs: Path
    pid: int
    fenced: int
    drained: int
    backlog: int


@dataclass(frozen=True)
class Timing:
    """Of one workload. A worker makes the windows of each kind workload by workload."""

    workload: int  # its row
    baseline: WorkerWindows | None
    candidate: WorkerWindows
    # The last so many of each worker's count. Another program disturbed those before them.
    kept_fenced: int
    kept_drained: int
    calls_in_drained: int


@dataclass(frozen=True)
class SpeedOfLight:
    """The least time for a call is the longer of the two."""

    bytes: int
    operations: float
    memory_us: float
    arithmetic_us: float


@dataclass
class WorkloadRow:
    name: str
    description: str
    status: Status = Status.SKIPPED  # of its values
    # The largest, on the seeds.
    absolute_error: float | None = None
    relative_error: float | None = None
    speed_of_light: SpeedOfLight | None = None
    # These two are for SOL-ExecBench's result lines: how such a line begins, as JSON, and the
    # faults that have a status of their own there.
    line_head: str = ""
    fault: Literal["", "shape", "dtype", "timeout"] = ""


@dataclass(frozen=True)
class JobError:
    """Stands in for a result where there is no verdict."""

    error: str


@dataclass
class Result:
    checks: list[Check] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    causes: list[Cause] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    settings: dict[str, str] = field(default_factory=dict)
    workloads: list[WorkloadRow] = field(default_factory=list)
    timing: list[Timing] = field(default_factory=list)

    @property
    def rejected(self) -> bool:
        return any(finding.severity is Severity.ERROR for finding in self.findings)

    def has_finding(self, rule: Rule) -> bool:
        return any(finding.rule is rule for finding in self.findings)

    def check(self, gate: int, name: str, status: Status, detail: str) -> None:
        """Records a check. A later record of the same check replaces the earlier one."""
        for earlier in self.checks:
            if (earlier.gate, earlier.name) == (gate, name):
                earlier.status, earlier.detail = status, detail
                return
        self.checks.append(Check(gate, name, status, detail))

    def cause(self, cause_id: CauseId, message: str, retryable: bool = False) -> None:
        if (cause := Cause(cause_id, message, retryable)) not in self.causes:
            self.causes.append(cause)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)


def listing(names: list[str], most: int = 4) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
