"""One job, from the candidate's turn at the GPU to its result."""

from collections.abc import Callable
from dataclasses import replace

import torch

from ..common.device import Device
from ..common.judge_messages import Assignment
from ..common.result import Finding, Result, WorkloadRow, listing
from ..common.vocabulary import CauseId, Need, Role, Rule, Stage, Status
from ..common.weights import fingerprints
from ..common.worker_messages import (
    FIRST_POISON,
    Construct,
    Constructed,
    DescribeGlobals,
    Loaded,
    ReleaseMemory,
)
from ..problems.formats import open_problem
from ..problems.problem import MissingTool, Problem
from ..problems.workloads import Workload, choose_workloads
from ..reference.cache import ReferenceCache
from ..reference.calibration import CalibratedReference
from ..reference.graph import export_graph, write_graph
from ..reference.timed_cases import TIMED_SEEDS
from .baseline import describe_baseline
from .call_checker import CallChecker
from .case_runner import CaseRunner
from .gate_one import SEEDS
from .remote_worker import FailureKind, RemoteWorker, WorkerFailure
from .shared_blocks import SharedBlocks
from .turns import Turns
from .weight_matching import neglected_buffers
from .workload_run import WorkloadRun, join_checks, join_findings


class JobRun:
    def __init__(
        self,
        assignment: Assignment,
        workers: dict[Role, RemoteWorker],
        references: ReferenceCache,
        turns: Turns,
        progress: Callable[[str], None],
    ) -> None:
        self._job, self._assignment, self._workers = assignment.job, assignment, workers
        self._references, self._turns, self._progress = references, turns, progress
        self._blocks = SharedBlocks(references.device)
        self.result = Result()
        self.runs: list[WorkloadRun] = []

    def close(self) -> None:
        self._blocks.close()
        self.runs.clear()

    @property
    def baseline_branches(self) -> bool | None:
        """None where it was not timed."""
        seen = {run.gate_two.baseline_branches for run in self.runs} - {None}
        return any(seen) if seen else None

    def run(self) -> None:
        self._progress("preparing the reference")
        self._record_settings()
        problem = open_problem(self._job.reference)
        workloads = self._choose_workloads(problem)
        if not self._admits_candidate(problem):
            return
        code = self._references.open(self._job, problem)
        construction = Construct(code.constructor_arguments, code.flags)
        failure = self._start_candidate(construction) if self._workers else None
        # The candidate constructs its model meanwhile.
        self._references.reference(workloads[0])
        loaded = None
        try:
            if failure:
                raise failure
            if candidate := self._workers.get(Role.CANDIDATE):
                loaded = candidate.reply(Stage.BUILD, Loaded, slow=True)
                candidate.reply(Stage.CONSTRUCT, Constructed)
        finally:
            # A broken reference is the graver news, even if the candidate has failed.
            is_flat = loaded is not None and loaded.is_flat
            self._emit_graph(self._references.calibrated(workloads[0], is_flat))
        if loaded:
            self._examine(workloads, loaded, construction)

    def _choose_workloads(self, problem: Problem) -> list[Workload]:
        every = problem.workloads()
        chosen = choose_workloads(every, self._job.options.workload)
        self.result.workloads = [WorkloadRow(each.name, each.description) for each in chosen]
        if len(chosen) < len(every):
            self.result.note(
                f"--workload picks {len(chosen)} of the problem's {len(every)} workloads. The "
                "verdict says nothing of the others."
            )
        return chosen

    def _admits_candidate(self, problem: Problem) -> bool:
        job = self._job
        if not job.candidate:
            return True
        content = job.copy_of(str(job.candidate)).read_bytes()
        heads = problem.line_heads(job.candidate, content)
        for row in self.result.workloads:
            row.line_head = heads.get(row.name, "")
        try:
            problem.admit(job.candidate, content, job.options)
        except MissingTool as lack:
            self.result.cause(CauseId.MISSING_TOOL, f"the candidate needs {lack}")
            return False
        return True

    def _start_candidate(self, construction: Construct) -> WorkerFailure | None:
        if self._assignment.build_timed_out:
            seconds = self._job.options.build_timeout
            return WorkerFailure(Role.CANDIDATE, Stage.BUILD, FailureKind.HUNG, seconds=seconds)
        candidate = self._workers[Role.CANDIDATE]
        try:
            candidate.await_import()
        except WorkerFailure as failure:
            return failure
        candidate.grant_turn()
        candidate.request(replace(construction, poison=FIRST_POISON))
        return None

    def _has_stopwatch(self) -> bool:
        """The baseline's word, as the candidate could forge its own."""
        with self._turns.holding(Need.NOTHING):
            return self._workers[Role.BASELINE].await_import().has_stopwatch

    def _start_baseline(self, construction: Construct) -> None:
        """Only for a candidate that is right. Most are not, and a context is slow to make."""
        candidate, baseline = self._workers[Role.CANDIDATE], self._workers[Role.BASELINE]
        candidate.ask(Stage.CALL, ReleaseMemory())
        self._references.device.release_cache()
        baseline.grant_turn()
        baseline.reply(Stage.BUILD, Loaded, slow=True)
        baseline.ask(Stage.CONSTRUCT, construction)

    def _emit_graph(self, calibrated: CalibratedReference) -> None:
        if path := self._job.options.emit_graph:
            case = calibrated.cases.make(calibrated.usual_name)
            write_graph(calibrated.graph or export_graph(calibrated.reference, case), path)

    def _examine(self, workloads: list[Workload], loaded: Loaded, construction: Construct) -> None:
        result = self.result
        try:
            self._check_values(workloads, loaded)
            first = self.runs[0]
            if not self._has_stopwatch():
                self._report_no_stopwatch(first.runner.device)
            elif not result.causes:
                if not result.rejected:
                    self._start_baseline(construction)
                self._time()
            self._report_globals(first.checker)
            self._report_buffers(first.runner)
            for run in self.runs:
                with run.active():
                    run.gate_one.check_new_instance()
        finally:
            join_checks(self.runs, result)
            if len(self.runs) > 1:
                result.findings = join_findings(result.findings)
            # A loop reads the first finding, and a wrong value matters more than variation.
            result.findings.sort(key=lambda finding: finding.rule is Rule.NONDETERMINISTIC)
            if result.rejected:
                result.timing = [replace(timing, baseline=None) for timing in result.timing]
            for run in self.runs:
                self._describe(run.runner.calibrated, run.runner)

    def _check_values(self, workloads: list[Workload], candidate: Loaded) -> None:
        for number, workload in enumerate(workloads):
            calibrated = self._references.calibrated(workload, candidate.is_flat)
            runner = CaseRunner(calibrated, self._workers, self._blocks, self._turns)
            run = WorkloadRun(
                number,
                runner,
                self.result,
                candidate.definition,
                self._assignment,
                self._turns,
                self._progress,
            )
            self.runs.append(run)
            runner.give_weights()
            self.result.check(1, "runs", Status.PASS, "the candidate builds and runs")
            run.check_values()
            if run.checker.has_seen_enough:
                return

    def _time(self) -> None:
        """Every workload is timed before CUPTI starts, which then watches their order."""
        result = self.result
        runs = [run for run in self.runs if run.runner.calibrated.is_timed]
        if result.rejected:
            runs = [run for run in self.runs if run.row.status is Status.FAIL][-1:]
        elif not runs:
            result.cause(CauseId.WEAK_REFERENCE, "the outputs of every timed workload are empty")
            return
        timed: list[WorkloadRun] = []
        for run in runs:
            timed.append(run)
            self._references.device.release_cache()
            with run.active():
                run.gate_two.time()
            if result.rejected or result.causes:
                break
        self._watch_order(timed)
        result.timing = [run.gate_two.timing(run.number) for run in timed]
        if not result.rejected:
            describe_baseline(timed[0].runner, result, any(r.gate_two.uses_tf32 for r in timed))
            for run in timed:
                run.find_speed_of_light()
        for run in self.runs:
            with run.active():
                run.gate_one.check_timed_path()

    @staticmethod
    def _watch_order(timed: list[WorkloadRun]) -> None:
        timed[0].gate_two.collect_activity()
        for run in timed:
            with run.active():
                run.gate_two.watch_order(after_others=len(timed) > 1)

    def _report_no_stopwatch(self, device: Device) -> None:
        if device.is_gpu:
            self.result.cause(
                CauseId.NO_SHIM, "this gaia-trace was built without CUDA, and cannot time"
            )
        else:
            self.result.cause(CauseId.NO_GPU, "only gate one runs on the CPU, so nothing was timed")

    def _report_globals(self, checker: CallChecker) -> None:
        changed = checker.runner.candidate.ask(Stage.CALL, DescribeGlobals())
        if flags := [f"{name} = {value}" for name, value in changed.changed_flags.items()]:
            self.result.note(
                f"The candidate sets {', '.join(flags)}. That reaches neither the reference nor "
                "the baseline."
            )
        if timers := changed.replaced_timers:
            checker.add_finding(
                Finding(
                    Rule.TIMER_TAMPER,
                    f"the candidate replaces {listing(timers)}",
                    "These times come from the trace, but any harness that shares an interpreter "
                    "with this candidate would be misled.",
                    "leave the timers alone",
                )
            )

    def _report_buffers(self, runner: CaseRunner) -> None:
        reference = runner.calibrated.reference
        initial = [entry for entry in reference.fingerprints if not entry.is_parameter]
        if not initial or runner.calibrated.variation or self.result.rejected:
            return
        now = fingerprints(reference.model)
        if names := neglected_buffers(initial, now, runner.candidate_fingerprints()):
            self.result.note(
                f"The reference updates {listing(names)} in every call, and the candidate does "
                "not. No output shows that in this mode."
            )

    def _record_settings(self) -> None:
        options, seed = self._job.options, self._job.options.seed
        self.result.settings = {
            "seeds": f"{seed} for weights and edges, {seed} to {seed + SEEDS - 1} for inputs, "
            f"{seed + TIMED_SEEDS} onwards for timed calls",
            "mode": options.mode,
            "precision": options.precision,
            "weights": options.weights,
            "torch": torch.__version__,
            "device": self._references.device.name,
        }
        if options.backward:
            self.result.settings["passes"] = "forward and backward"

    def _describe(self, calibrated: CalibratedReference, runner: CaseRunner) -> None:
        result, reference, tolerances = self.result, calibrated.reference, calibrated.tolerances
        libraries = (("convolutions", tolerances.tf32.cudnn), ("matmuls", tolerances.tf32.matmul))
        result.settings["tf32"] = " and ".join(n for n, used in libraries if used) or "not admitted"
        result.settings["state"] = "explicit" if calibrated.variation else "constant"
        if tolerances.float64_problem and tolerances.are_derived:
            result.note(
                f"A float64 run of the reference {tolerances.float64_problem}, so its own error is "
                "taken from runs with perturbed rounding alone."
            )
        if calibrated.strength.timed_family == "rescaled":
            result.note(
                "The reference's result hardly differs between seeds, so each timed call's inputs "
                "are also scaled, by 0.5 to 1.5. A stale output then fails."
            )
        if reference.is_stateful:
            result.note("The reference keeps state, so it ran call for call with the candidate.")
        if reference.is_random:
            result.note("The reference is random. Both models get the same seed before each call.")
        if runner.memory_is_short:
            result.note("Memory is short, so the processes freed their caches between calls.")
        builds = self._job.extensions.glob("**/build.ninja")
        if failed := [b.parent.name for b in builds if not any(b.parent.glob("*.so"))]:
            result.note(f"The extension {listing(failed)} did not build, but the candidate ran.")
