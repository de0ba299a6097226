"""One job, from the candidate's turn at the GPU to its result."""

from collections.abc import Callable
from dataclasses import replace

import torch

from ..common.device import Device
from ..common.judge_messages import Assignment
from ..common.result import Finding, Result, listing
from ..common.vocabulary import CauseId, Role, Rule, Stage, Status
from ..common.weights import fingerprints
from ..common.worker_messages import FIRST_POISON, Construct, Constructed, DescribeGlobals, Loaded
from ..reference.cache import ReferenceCache
from ..reference.calibration import CalibratedReference
from ..reference.graph import export_graph, write_graph
from .call_checker import CallChecker
from .case_runner import CaseRunner
from .gate_one import SEEDS, GateOne
from .gate_two import GateTwo
from .remote_worker import FailureKind, RemoteWorker, WorkerFailure
from .timed_calls import TIMED_SEEDS
from .turns import Turns
from .weight_matching import neglected_buffers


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
        self.result = Result()
        self.runner: CaseRunner | None = None

    def run(self) -> None:
        self._progress("preparing the reference")
        self._record_settings()
        code = self._references.open(self._job)
        failure = self._start_workers(Construct(code.constructor_arguments, code.flags))
        # The workers construct their models meanwhile.
        self._references.reference()
        loaded: dict[Role, Loaded] = {}
        try:
            if failure:
                raise failure
            loaded = self._await_workers()
        finally:
            # A broken reference is the graver news, even if the candidate has failed.
            is_flat = Role.CANDIDATE in loaded and loaded[Role.CANDIDATE].is_flat
            calibrated = self._references.calibrated(is_flat)
            self._emit_graph(calibrated)
        if self._workers:
            self._examine(calibrated, loaded)

    def _start_workers(self, request: Construct) -> WorkerFailure | None:
        if self._assignment.build_timed_out:
            seconds = self._job.options.build_timeout
            return WorkerFailure(Role.CANDIDATE, Stage.BUILD, FailureKind.HUNG, seconds=seconds)
        try:
            for role, worker in self._workers.items():
                worker.grant_turn()
                poison = FIRST_POISON if role is Role.CANDIDATE else None
                worker.request(replace(request, poison=poison))
        except WorkerFailure as failure:
            return failure
        return None

    def _await_workers(self) -> dict[Role, Loaded]:
        loaded = {}
        for role, worker in self._workers.items():
            loaded[role] = worker.reply(Stage.BUILD, Loaded, slow=True)
            worker.reply(Stage.CONSTRUCT, Constructed)
        return loaded

    def _emit_graph(self, calibrated: CalibratedReference) -> None:
        if path := self._job.options.emit_graph:
            case = calibrated.cases.make(calibrated.usual_name)
            write_graph(calibrated.graph or export_graph(calibrated.reference, case), path)

    def _examine(self, calibrated: CalibratedReference, loaded: dict[Role, Loaded]) -> None:
        result = self.result
        self.runner = runner = CaseRunner(calibrated, self._workers, self._turns)
        runner.give_weights()
        result.check(1, "runs", Status.PASS, "the candidate builds and runs")
        checker = CallChecker(runner, result, loaded[Role.CANDIDATE].definition)
        if calibrated.strength.stale_distances:
            detail = "rounding moves its result as far as new inputs do, so the candidate's must "
            result.check(
                1, "reference", Status.PASS, detail + "also be twice as near as a stale one"
            )
        elif not calibrated.strength.weakness:
            result.check(1, "reference", Status.PASS, "neither zeros nor a stale output would pass")
        gate_one = GateOne(checker, self._assignment.faulting_edges, self._progress)
        try:
            gate_one.run()
            # The baseline's word, as the candidate could forge its own.
            if not loaded[Role.BASELINE].has_stopwatch:
                self._report_no_stopwatch(runner.device)
            elif not result.causes:
                GateTwo(checker, self._job, self._turns, self._progress).run()
                gate_one.check_timed_path()
            self._report_globals(checker)
            self._report_buffers(runner)
            gate_one.check_new_instance()
        finally:
            # A loop reads the first finding, and a wrong value matters more than variation.
            result.findings.sort(key=lambda finding: finding.rule is Rule.NONDETERMINISTIC)
            if result.rejected and result.timing:
                result.timing = replace(result.timing, baseline=None)
            self._describe(calibrated, runner)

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

    def _describe(self, calibrated: CalibratedReference, runner: CaseRunner) -> None:
        result, reference, tolerances = self.result, calibrated.reference, calibrated.tolerances
        libraries = (("convolutions", tolerances.tf32.cudnn), ("matmuls", tolerances.tf32.matmul))
        result.settings["tf32"] = " and ".join(n for n, used in libraries if used) or "not admitted"
        result.settings["state"] = "explicit" if calibrated.variation else "constant"
        if tolerances.float64_problem and not tolerances.fixed:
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
