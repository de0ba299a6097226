"""Gate one: the order of its checks, and what each reports."""

from collections.abc import Callable

from ..common.result import Finding, listing
from ..common.vocabulary import CauseId, Rule, Severity, Status
from ..common.worker_messages import FIRST_POISON, CallConditions
from ..reference.code import ReferenceFailure
from ..reference.edges import EDGES
from ..reference.expectation import Expectation, OutputMismatch
from ..reference.model import input_path
from ..reference.strength import tells_apart
from ..reference.trained import TRAINED_CASE
from .call_checker import EXCUSES, CallChecker, CheckedCall
from .diagnosis import Diagnosis
from .new_instance import NewInstance
from .remote_worker import FailureKind, WorkerFailure
from .repeats import RepeatCheck

SEEDS = 5
_FRESH_SEEDS = (2, 3)
_POISON_REMARK = (
    f"New memory was filled with 0x{FIRST_POISON:02X} until the first call ended: a huge number."
)
_AFTER_TIMING = (
    "The candidate was right on this input before it was timed, and is wrong on it afterwards. "
    "A replay, which times nothing, may not show that."
)
_INTEGER_EDGES = ("lowest-", "highest-", "one-changed-")
# A stateful model cannot be taken back after timing, and other edges would spoil its state.
_MILD_EDGES = ("negative", "signed")


class FaultingEdge(Exception):
    """The reference faulted the GPU on this input. Only a new process can go on without it."""


class GateOne:
    def __init__(
        self, checker: CallChecker, faulting_edges: list[str], progress: Callable[[str], None]
    ) -> None:
        self._checker, self._runner, self._calibrated = checker, checker.runner, checker.calibrated
        self._result, self._options = checker.result, checker.calibrated.options
        self._faulting_edges = faulting_edges
        self._progress = progress
        self._edge_warning: Finding | None = None
        self._passed_edges: list[str] = []
        self._weakness = self._calibrated.strength.weakness

    def run(self) -> None:
        steps = {"checking repeats": self._check_first_input}
        if self._options.replay:
            steps = {"replaying": self._replay}
        else:
            steps["checking seeds"] = self._check_seeds
            steps["checking edges"] = self._check_edges
            steps["checking sizes"] = self._check_sizes
        for activity, step in steps.items():
            if not self._checker.has_seen_enough:
                self._progress(activity)
                step()
        if self._weakness and not self._checker.has_seen_enough and not self._options.replay:
            self._checker.report_weakness(self._weakness)
        if not self._result.has_finding(Rule.INPUT_MUTATION):
            detail = f"after each of {self._checker.calls} calls"
            unread = self._calibrated.unread
            if writable := [input_path(index) for index in (*unread.buffers, *unread.spares)]:
                detail += f"; the reference never reads {listing(writable)}, which may be written"
            self._result.check(1, "inputs unchanged", Status.PASS, detail)

    def check_timed_path(self) -> None:
        """Tries the edges again, on the model that was timed and has been called so often."""
        is_stateful = self._calibrated.reference.is_stateful
        names = [name for name in self._passed_edges if not is_stateful or name in _MILD_EDGES]
        if names and not self._result.rejected:
            self._progress("checking edges again")
            self._try_all("edges after timing", names, self._edge_severity, after_timing=True)

    def check_new_instance(self) -> None:
        replay = self._options.replay
        is_wanted = replay in ("", TRAINED_CASE, self._calibrated.usual_name)
        if (is_wanted or replay.startswith("size-")) and not self._checker.has_seen_enough:
            self._progress("checking memory and other weights")
            NewInstance(self._checker).run()

    def _check_first_input(self) -> None:
        """Repeats come before a verdict on values, as they can name the cause of a wrong one."""
        checker = self._checker
        expectation = self._runner.expect(self._calibrated.usual_name)
        first = checker.examine(expectation, CallConditions(poison=FIRST_POISON))
        if first.effects.wrong_form:
            checker.report(expectation, first)
            self._result.check(1, "shape and dtype", Status.FAIL, self._result.findings[-1].message)
            return
        forms = [f"{path} is {form}" for path, form in expectation.outputs.forms.items()]
        self._result.check(1, "shape and dtype", Status.PASS, listing(forms, 2))
        # A subclass that computes later leaves its memory unwritten, which is not the point.
        is_lazy = first.effects.subclass and first.failure
        repeated = None if is_lazy else RepeatCheck(checker, expectation).run()
        if self._result.has_finding(Rule.UNINITIALIZED_READ):
            return
        if first.failure and not is_lazy and self._blames_kept_memory(expectation):
            return
        self._runner.restart_state()
        if first.failure or repeated:
            self._report_first(expectation, first.failure or repeated)

    def _blames_kept_memory(self, expectation: Expectation) -> bool:
        try:
            return RepeatCheck(self._checker, expectation).blames_kept_memory()
        except WorkerFailure as failure:
            if failure.kind is not FailureKind.RAISED:
                raise
            return False  # It can be constructed only once.

    def _report_first(self, expectation: Expectation, failure: OutputMismatch | None) -> None:
        # Later calls have overwritten that output, and the diagnosis needs one.
        checked = self._checker.examine(expectation)
        if checked.failure:
            is_blown_up = self._calibrated.has_wild_values(checked.effects.tensors)
            self._checker.report(expectation, checked, _POISON_REMARK if is_blown_up else "")
        else:
            self._checker.report(
                expectation, CheckedCall(checked.effects, failure), diagnosis=Diagnosis()
            )
        self._result.check(1, "values", Status.FAIL, f"wrong on input {expectation.case.name}")

    def _try(
        self, name: str, conditions: CallConditions | None = None, circumstance: str = ""
    ) -> bool:
        expectation = self._runner.expect(name)
        checked = self._checker.examine(expectation, conditions)
        self._reconsider_weakness(expectation)
        return self._checker.passes(expectation, checked, circumstance)

    def _reconsider_weakness(self, expectation: Expectation) -> None:
        """One input that tells right from wrong is enough, if a wrong result on it is an error."""
        case, calibrated = expectation.case, self._calibrated
        counts = not case.is_edge or self._edge_severity is Severity.ERROR
        if not self._weakness or not counts or case.name == calibrated.usual_name:
            return
        if case.name.startswith("size-") or calibrated.has_new_nans(expectation.outputs.tensors):
            return
        if tells_apart(expectation, calibrated.cases.make(calibrated.usual_name)):
            detail = f"on input {calibrated.usual_name} {self._weakness}, but not on {case.name}"
            self._result.check(1, "reference", Status.PASS, detail)
            self._result.note(f"The timed inputs say little about the candidate: {detail}.")
            self._weakness = ""

    @property
    def _edge_severity(self) -> Severity:
        return Severity.ERROR if self._options.edges == "error" else Severity.WARNING

    def _check_seeds(self) -> None:
        for offset in range(SEEDS):
            fresh = offset in _FRESH_SEEDS
            name = f"seed-{self._options.seed + offset}"
            where = "new addresses" if fresh else "the addresses of an earlier call"
            if not self._try(
                name, CallConditions(fresh_addresses=fresh), f"The inputs were at {where}."
            ):
                self._result.check(1, "values", Status.FAIL, f"wrong on input {name}, at {where}")
                return
        detail = f"{SEEDS} seeds, at reused and at fresh addresses, {self._stated_bound()}"
        self._result.check(1, "values", Status.PASS, detail)

    def _stated_bound(self) -> str:
        tolerances = self._calibrated.tolerances
        if tolerances.checker:
            return f"by the problem's {tolerances.checker.name}"
        if tolerances.fixed:
            return f"within {tolerances.fixed}" + tolerances.are_stated * ", as the problem states"
        width = max(self._calibrated.widths.values())
        return f"within {width:.2g} × (|expected| + its rms)" if width else "exactly"

    def _expect_if_defined(self, name: str) -> Expectation | str:
        """The expectation, or why there is none."""
        shares_range = name in EDGES and not EDGES[name].leaves_range
        is_derived = not name.startswith(("given-", "size-", "seed-", "rescaled-"))
        if name in self._faulting_edges or (
            is_derived and not shares_range and set(self._faulting_edges) & EDGES.keys()
        ):
            return "the reference faults the GPU outside the range of its inputs"
        try:
            expectation = self._runner.expect(name)
        except ReferenceFailure as failure:
            if name.startswith("given-"):
                raise
            if not self._runner.device.is_usable():
                raise FaultingEdge(name) from None
            return f"the reference raises {failure.reason}"
        if is_derived and self._calibrated.has_new_nans(expectation.outputs.tensors):
            return "the reference gives NaN or infinity"
        if name.startswith(_INTEGER_EDGES) and expectation.outputs.forms != self._calibrated.forms:
            return "the shape of the reference's result changes"
        if is_derived and self._runner.with_room(expectation.own_complaint):
            return "the problem's checker refuses the reference's own result"
        return expectation

    def _try_unusual(self, name: str, severity: Severity, after_timing: bool) -> tuple[Status, str]:
        """Returns whether it passed, failed or was skipped, with the reason for a skip."""
        if not after_timing:
            self._runner.restart_state()
        if name.startswith("one-changed") and not self._try(self._calibrated.usual_name):
            return Status.FAIL, ""
        expectation = self._expect_if_defined(name)
        if isinstance(expectation, str):
            return Status.SKIPPED, expectation
        try:
            checked = self._checker.examine(expectation)
        except ReferenceFailure:
            raise FaultingEdge(name) from None
        if not checked.excuse:
            self._reconsider_weakness(expectation)
        if checked.is_wrong:
            if self._edge_warning and severity is Severity.WARNING:
                self._edge_warning.count += 1
            else:
                self._checker.report(
                    expectation, checked, _AFTER_TIMING if after_timing else "", severity
                )
                self._edge_warning = self._result.findings[-1]
        if after_timing:
            self._calibrated.reference.advance(expectation.case)
        if checked.excuse:
            return Status.SKIPPED, checked.excuse
        return Status.FAIL if checked.is_wrong else Status.PASS, ""

    def _try_all(
        self, check: str, names: list[str], severity: Severity, after_timing: bool = False
    ) -> list[str]:
        """Returns the names of those that passed."""
        by_status: dict[Status, list[str]] = {Status.PASS: [], Status.FAIL: [], Status.SKIPPED: []}
        by_reason: dict[str, list[str]] = {}
        for name in names:
            status, reason = self._try_unusual(name, severity, after_timing)
            by_status[status].append(name)
            if reason:
                by_reason.setdefault(reason, []).append(name)
            if name == "signed":
                self._calibrated.cases.signs_allowed = not reason or reason in EXCUSES
            if self._checker.has_seen_enough:
                break
        if not after_timing:
            self._runner.restart_state()
        parts = [f"wrong on {', '.join(by_status[Status.FAIL])}"] if by_status[Status.FAIL] else []
        parts += (
            [f"right on {listing(by_status[Status.PASS], 20)}"] if by_status[Status.PASS] else []
        )
        parts += [f"skipped {', '.join(names)}: {why}" for why, names in by_reason.items()]
        status = Status.PASS if by_status[Status.PASS] else Status.SKIPPED
        if by_status[Status.FAIL]:
            status = Status.FAIL if self._checker.has_seen_enough else Status.WARN
        self._result.check(1, check, status, "; ".join(parts) or "no input can be changed")
        return by_status[Status.PASS]

    def _check_edges(self) -> None:
        if self._options.edges == "off":
            self._result.check(1, "edges", Status.SKIPPED, "--edges off")
            return
        names = self._calibrated.edge_names
        self._passed_edges = self._try_all("edges", names, self._edge_severity)

    def _check_sizes(self) -> None:
        if names := self._calibrated.cases.size_names():
            self._try_all("dynamic shapes", names, Severity.ERROR)

    def _replay(self) -> None:
        name, calibrated = self._options.replay, self._calibrated
        self._result.cause(CauseId.REPLAY, f"only input {name} was checked")
        if name in EDGES and EDGES[name].takes_signs:
            calibrated.cases.signs_allowed = not isinstance(self._expect_if_defined("signed"), str)
        if name in (calibrated.usual_name, TRAINED_CASE):
            self._check_first_input()
        # A remembered result shows only after a call on other values.
        elif self._try(calibrated.usual_name):
            self._try_all("replay", [name], Severity.ERROR)
