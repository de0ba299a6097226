"""One job, from the candidate's turn at the GPU to its result."""

from collections.abc import Callable

import torch

from .channel import Message
from .correctness import SEEDS, GateOne
from .examiner import Examiner
from .graph import export_graph, write_graph
from .job import Job
from .library import Library
from .oracle import Oracle
from .remote import RemoteWorker, WorkerFailure
from .requests import Construct
from .result import Finding, Result, listing
from .rig import Rig
from .timing import TIMED_SEEDS, GateTwo
from .weights import fingerprints, neglected_buffers
from .windows import shim_is_loaded


class Trial:
    def __init__(
        self,
        job: Job,
        assignment: Message,
        workers: dict[str, RemoteWorker],
        library: Library,
        progress: Callable[[str], None],
    ) -> None:
        self._job, self._assignment, self._workers = job, assignment, workers
        self._library, self._progress = library, progress
        self.result = Result()
        self.rig: Rig | None = None

    def run(self) -> None:
        self._progress("preparing the reference")
        self._record_settings()
        source = self._library.open(self._job)
        failure = self._start_workers(Construct(source.init_arguments, source.flags))
        # The workers construct their models meanwhile.
        self._library.reference()
        entry: Message = {}
        try:
            if failure:
                raise failure
            entry = self._await_workers()
        finally:
            # A broken reference is the graver news, even if the candidate has failed.
            oracle = self._library.oracle(is_flat=bool(entry.get("flat")))
            self._emit_graph(oracle)
        if self._workers:
            self._examine(oracle, entry)

    def _start_workers(self, request: Construct) -> WorkerFailure | None:
        if self._assignment["build_timed_out"]:
            seconds = self._job.options.build_timeout
            return WorkerFailure("candidate", "build", "hung", {"seconds": seconds})
        try:
            for worker in self._workers.values():
                worker.grant_turn()
                worker.request("construct", request)
        except WorkerFailure as failure:
            return failure
        return None

    def _await_workers(self) -> Message:
        """Returns where the candidate is defined, and whether it is a flat function."""
        loaded = {}
        for role, worker in self._workers.items():
            loaded[role] = worker.reply("build", slow=True)
            worker.reply("construct")
        return loaded.get("candidate", {})

    def _emit_graph(self, oracle: Oracle) -> None:
        if path := self._job.options.emit_graph:
            case = oracle.cases.make(oracle.usual_name)
            write_graph(oracle.graph or export_graph(oracle.reference, case), path)

    def _examine(self, oracle: Oracle, entry: Message) -> None:
        result = self.result
        self.rig = rig = Rig(oracle, self._workers)
        rig.give_weights()
        result.check(1, "runs", "pass", "the candidate builds and runs")
        examiner = Examiner(rig, result, entry)
        if oracle.strength.weakness:
            examiner.report_weakness(oracle.strength.weakness)
        elif oracle.strength.stale_distances:
            detail = "rounding moves its result as far as new inputs do, so the candidate's must "
            result.check(1, "reference", "pass", detail + "also be twice as near as a stale one")
        else:
            result.check(1, "reference", "pass", "neither zeros nor a stale output would pass")
        try:
            GateOne(examiner, self._assignment["faulting_edges"], self._progress).run()
            if not rig.device.is_gpu:
                result.cause("no-gpu", "only gate one runs on the CPU, so nothing was timed")
            elif not shim_is_loaded():
                result.cause("no-shim", "this gaia-trace was built without CUDA, and cannot time")
            elif not result.causes:
                GateTwo(examiner, self._job, self._assignment["core"], self._progress).run()
            self._report_globals(examiner)
            self._report_buffers(rig)
        finally:
            self._describe(oracle, rig)

    def _report_globals(self, examiner: Examiner) -> None:
        changed = examiner.rig.candidate.ask("call", "describe_globals")
        if flags := [f"{name} = {value}" for name, value in dict(changed["flags"]).items()]:
            self.result.note(
                f"The candidate sets {', '.join(flags)}. That reaches neither the reference nor "
                "the baseline."
            )
        if timers := [str(name) for name in changed["timers"]]:
            examiner.add_finding(
                Finding(
                    "timer-tamper",
                    f"the candidate replaces {listing(timers)}",
                    "These times come from the trace, but any harness that shares an interpreter "
                    "with this candidate would be misled.",
                    "leave the timers alone",
                )
            )

    def _report_buffers(self, rig: Rig) -> None:
        reference = rig.oracle.reference
        initial = [entry for entry in reference.fingerprints if not entry["parameter"]]
        if not initial or rig.oracle.variation or self.result.rejected:
            return
        now = fingerprints(reference.model)
        if names := neglected_buffers(initial, now, rig.weight_prints()):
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
            "device": self._library.device.name,
        }

    def _describe(self, oracle: Oracle, rig: Rig) -> None:
        result, reference, standard = self.result, oracle.reference, oracle.standard
        libraries = (("convolutions", standard.tf32.cudnn), ("matmuls", standard.tf32.matmul))
        result.settings["tf32"] = " and ".join(n for n, used in libraries if used) or "not admitted"
        result.settings["state"] = "explicit" if oracle.variation else "constant"
        if standard.float64_problem and not standard.fixed:
            result.note(
                f"A float64 run of the reference {standard.float64_problem}, so its own error is "
                "taken from runs with perturbed rounding alone."
            )
        if oracle.strength.timed_family == "rescaled":
            result.note(
                "The reference's result hardly differs between seeds, so each timed call's inputs "
                "are also scaled, by 0.5 to 1.5. A stale output then fails."
            )
        if reference.is_stateful:
            result.note("The reference keeps state, so it ran call for call with the candidate.")
        if reference.is_random:
            result.note("The reference is random. Both models get the same seed before each call.")
        if rig.memory_is_short:
            result.note("Memory is short, so the processes freed their caches between calls.")
        builds = self._job.extensions.glob("**/build.ninja")
        if failed := [b.parent.name for b in builds if not any(b.parent.glob("*.so"))]:
            result.note(f"The extension {listing(failed)} did not build, but the candidate ran.")
