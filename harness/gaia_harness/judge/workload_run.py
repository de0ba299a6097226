"""One workload of a job, and joining the results of several."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import replace

from ..common.errors import Location
from ..common.judge_messages import Assignment
from ..common.result import Check, Finding, Result
from ..common.vocabulary import Severity, Status
from ..numerics.peak_rates import Card
from ..numerics.rounding import Tf32
from ..reference.speed_of_light import measure_work
from .call_checker import CallChecker
from .case_runner import CaseRunner
from .gate_one import GateOne
from .gate_two import GateTwo
from .remote_worker import FailureKind, WorkerFailure
from .turns import Turns

_GRAVEST_FIRST = (Status.FAIL, Status.WARN, Status.WAIVED, Status.PASS, Status.SKIPPED)


class WorkloadRun:
    def __init__(
        self,
        number: int,
        runner: CaseRunner,
        result: Result,
        definition: Location,
        assignment: Assignment,
        turns: Turns,
        progress: Callable[[str], None],
    ) -> None:
        """`number` is that of its row in the job's `result`."""
        self.number, self.runner, self.row = number, runner, result.workloads[number]
        self.workload = workload = runner.calibrated.workload
        # The checks are its own. Findings, causes and notes go straight to the job's lists.
        self.result = replace(result, checks=[])
        self.checker = CallChecker(runner, self.result, self.row, definition)

        def report_progress(activity: str) -> None:
            progress(f"{activity}, in workload {workload.name}" if workload.name else activity)

        self.gate_one = GateOne(self.checker, assignment.faulting_edges, report_progress)
        self.gate_two = GateTwo(self.checker, assignment.job, turns, report_progress)

    @contextlib.contextmanager
    def active(self) -> Iterator[None]:
        """Whatever is found within is put down to this workload."""
        findings, earlier = self.result.findings, len(self.result.findings)
        try:
            yield
        except WorkerFailure as failure:
            failure.workload = self.workload.title
            if failure.role is self.runner.candidate.role:
                self.row.status = Status.FAIL
                self.row.fault = "timeout" if failure.kind is FailureKind.HUNG else ""
            raise
        finally:
            for finding in findings[earlier:]:
                finding.message += self.workload.place
                self._lower_status(
                    Status.FAIL if finding.severity is Severity.ERROR else Status.WARN
                )

    def check_values(self) -> None:
        strength = self.runner.calibrated.strength
        if strength.stale_distances:
            detail = "rounding moves its result as far as new inputs do, so the candidate's must "
            detail += "also be twice as near as a stale one"
            self.result.check(1, "reference", Status.PASS, detail)
        elif not strength.weakness:
            detail = "neither zeros nor a stale output would pass"
            self.result.check(1, "reference", Status.PASS, detail)
        with self.active():
            self.gate_one.run()
        self._lower_status(Status.PASS)

    def find_speed_of_light(self) -> None:
        calibrated = self.runner.calibrated
        if not self.runner.device.is_gpu:
            return
        work = self.runner.with_room(
            lambda: measure_work(calibrated.reference, calibrated.cases.make(calibrated.usual_name))
        )
        admits_tf32 = self.gate_two.uses_tf32 or calibrated.tolerances.tf32 != Tf32()
        self.row.speed_of_light = work.speed_of_light(Card.first_visible(), admits_tf32)

    def _lower_status(self, status: Status) -> None:
        self.row.status = min(self.row.status, status, key=_GRAVEST_FIRST.index)


def join_checks(runs: list[WorkloadRun], result: Result) -> None:
    """Each check ends as it did at its worst, and says in how many workloads."""
    by_name: dict[tuple[int, str], list[tuple[WorkloadRun, Check]]] = {}
    for run in runs:
        for check in run.result.checks:
            by_name.setdefault((check.gate, check.name), []).append((run, check))
    for made in by_name.values():
        run, worst = min(made, key=lambda pair: _GRAVEST_FIRST.index(pair[1].status))
        alike = sum(check.status is worst.status for _, check in made)
        where = f"in {run.workload.name}: " if len(result.workloads) > 1 else ""
        if alike > 1:
            is_same = all(c.detail == worst.detail for _, c in made if c.status is worst.status)
            where = f"in {alike} workloads" + (": " if is_same else f"; {where}")
        result.check(worst.gate, worst.name, worst.status, where + worst.detail)


def join_findings(findings: list[Finding]) -> list[Finding]:
    """What several workloads show alike is reported once, and counted."""
    first: dict[tuple[object, ...], Finding] = {}
    for finding in findings:
        kept = first.setdefault((finding.rule, finding.severity, finding.fix), finding)
        if kept is not finding:
            kept.count += finding.count
    return list(first.values())
