"""Gate one: the order of its checks, and what each reports."""

from collections.abc import Callable

from .edges import EDGES
from .examiner import Examiner, Outcome
from .expectation import Expectation, Failure
from .repeats import RepeatCheck
from .requests import Manner
from .result import Finding, listing
from .source import ReferenceFailure

SEEDS = 5
_FRESH_SEEDS = (2, 3)


class FaultingEdge(Exception):
    """The reference faulted the GPU on this input. Only a new process can go on without it."""


class GateOne:
    def __init__(
        self, examiner: Examiner, faulting_edges: list[str], progress: Callable[[str], None]
    ) -> None:
        self._examiner, self._rig, self._oracle = examiner, examiner.rig, examiner.oracle
        self._result, self._options = examiner.result, examiner.oracle.options
        self._faulting_edges = faulting_edges
        self._progress = progress
        self._edge_warning: Finding | None = None

    def run(self) -> None:
        steps = {"checking repeats": self._check_first_input}
        if self._options.replay:
            steps = {"replaying": self._replay}
        else:
            steps["checking seeds"] = self._check_seeds
            steps["checking edges"] = self._check_edges
            steps["checking sizes"] = self._check_sizes
        for activity, step in steps.items():
            if not self._result.rejected:
                self._progress(activity)
                step()
        if not any(finding.rule == "input-mutation" for finding in self._result.findings):
            detail = f"after each of {self._examiner.calls} calls"
            self._result.check(1, "inputs unchanged", "pass", detail)

    def _check_first_input(self) -> None:
        """Repeats come before a verdict on values, as they can name the cause of a wrong one."""
        examiner = self._examiner
        expectation = self._rig.expect(self._oracle.usual_name)
        first = examiner.examine(expectation)
        if first.answer.wrong_form:
            examiner.report(expectation, first)
            self._result.check(1, "shape and dtype", "fail", self._result.findings[-1].message)
            return
        forms = [f"{path} is {form}" for path, form in expectation.outputs.forms.items()]
        self._result.check(1, "shape and dtype", "pass", listing(forms, 2))
        # A subclass that computes later leaves its memory unwritten, which is not the point.
        is_lazy = first.answer.subclass and first.failure
        repeated = None if is_lazy else RepeatCheck(examiner, expectation).run()
        if any(finding.rule == "uninitialized-read" for finding in self._result.findings):
            return
        self._rig.restart_state()
        if first.failure or repeated:
            self._report_first(expectation, first.failure or repeated)

    def _report_first(self, expectation: Expectation, failure: Failure | None) -> None:
        # Later calls have overwritten that output, and the diagnosis needs one.
        outcome = self._examiner.examine(expectation)
        if outcome.failure:
            self._examiner.report(expectation, outcome)
        else:
            self._examiner.report(expectation, Outcome(outcome.answer, failure), diagnosed=False)
        self._result.check(1, "values", "fail", f"wrong on input {expectation.case.name}")

    def _try(self, name: str, manner: Manner | None = None, circumstance: str = "") -> bool:
        expectation = self._rig.expect(name)
        outcome = self._examiner.examine(expectation, manner)
        return self._examiner.passes(expectation, outcome, circumstance)

    def _check_seeds(self) -> None:
        for offset in range(SEEDS):
            fresh = offset in _FRESH_SEEDS
            name = f"seed-{self._options.seed + offset}"
            where = "new addresses" if fresh else "the addresses of an earlier call"
            if not self._try(name, Manner(fresh_addresses=fresh), f"The inputs were at {where}."):
                self._result.check(1, "values", "fail", f"wrong on input {name}, at {where}")
                return
        detail = f"{SEEDS} seeds, at reused and at fresh addresses, {self._stated_bound()}"
        self._result.check(1, "values", "pass", detail)

    def _stated_bound(self) -> str:
        if fixed := self._oracle.standard.fixed:
            return f"within {fixed.atol:g} + {fixed.rtol:g} × |expected|"
        width = max(self._oracle.widths.values())
        return f"within {width:.2g} × (|expected| + its rms)" if width else "exactly"

    def _expect_if_defined(self, name: str) -> Expectation | str:
        """The expectation, or why there is none."""
        shares_range = name in EDGES and not EDGES[name].leaves_range
        is_derived = name in EDGES or name.startswith("one-changed")
        if name in self._faulting_edges or (
            is_derived and not shares_range and set(self._faulting_edges) & EDGES.keys()
        ):
            return "the reference faults the GPU outside the range of its inputs"
        try:
            expectation = self._rig.expect(name)
        except ReferenceFailure as failure:
            if name.startswith("given-"):
                raise
            if not self._rig.device.is_usable():
                raise FaultingEdge(name) from None
            return f"the reference raises {failure.reason}"
        if is_derived and self._oracle.has_new_nans(expectation.outputs.tensors):
            return "the reference gives NaN or infinity"
        return expectation

    def _try_unusual(self, name: str, severity: str) -> tuple[str, str]:
        """Returns "pass", "fail" or "skipped", with the reason for a skip."""
        self._rig.restart_state()
        if name.startswith("one-changed") and not self._try(self._oracle.usual_name):
            return "fail", ""
        expectation = self._expect_if_defined(name)
        if isinstance(expectation, str):
            return "skipped", expectation
        try:
            outcome = self._examiner.examine(expectation)
        except ReferenceFailure:
            raise FaultingEdge(name) from None
        if outcome.is_wrong:
            if self._edge_warning and severity == "warning":
                self._edge_warning.count += 1
            else:
                self._examiner.report(expectation, outcome, severity=severity)
                self._edge_warning = self._result.findings[-1]
            return "fail", ""
        if outcome.ill_conditioned:
            return "skipped", "the reference is ill-conditioned"
        return "pass", ""

    def _try_all(self, check: str, names: list[str], severity: str) -> None:
        by_status: dict[str, list[str]] = {"pass": [], "fail": [], "skipped": []}
        by_reason: dict[str, list[str]] = {}
        for name in names:
            status, reason = self._try_unusual(name, severity)
            by_status[status].append(name)
            if reason:
                by_reason.setdefault(reason, []).append(name)
            if name == "signed":
                self._oracle.cases.signs_allowed = not reason or "ill-conditioned" in reason
            if self._result.rejected:
                break
        self._rig.restart_state()
        parts = [f"wrong on {', '.join(by_status['fail'])}"] if by_status["fail"] else []
        parts += [f"right on {listing(by_status['pass'], 12)}"] if by_status["pass"] else []
        parts += [f"skipped {', '.join(names)}: {why}" for why, names in by_reason.items()]
        status = "pass" if by_status["pass"] else "skipped"
        if by_status["fail"]:
            status = "fail" if self._result.rejected else "warn"
        self._result.check(1, check, status, "; ".join(parts) or "no input is floating-point")

    def _check_edges(self) -> None:
        if self._options.edges == "off":
            self._result.check(1, "edges", "skipped", "--edges off")
            return
        severity = "error" if self._options.edges == "error" else "warning"
        self._try_all("edges", self._oracle.edge_names, severity)

    def _check_sizes(self) -> None:
        if names := self._oracle.cases.size_names():
            self._try_all("dynamic shapes", names, "error")

    def _replay(self) -> None:
        name, oracle = self._options.replay, self._oracle
        self._result.cause("replay", f"only input {name} was checked")
        if name in EDGES and EDGES[name].takes_signs:
            oracle.cases.signs_allowed = not isinstance(self._expect_if_defined("signed"), str)
        if name == oracle.usual_name:
            self._check_first_input()
        # A remembered result shows only after a call on other values.
        elif self._try(oracle.usual_name):
            self._try_all("replay", [name], "error")
