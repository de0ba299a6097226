"""Judges calls of the candidate one at a time, and turns a wrong one into a finding."""

from dataclasses import dataclass

from torch import Tensor

from ..common.backward import is_gradient
from ..common.errors import Location, definition_of
from ..common.outputs import form_of
from ..common.result import Finding, Result, WorkloadRow
from ..common.vocabulary import CauseId, Rule, Severity, Status
from ..common.worker_messages import CallConditions
from ..numerics.bounds import largest_errors
from ..numerics.distribution import WHAT_IS_COMPARED
from ..reference.expectation import Expectation, OutputMismatch
from ..reference.strength import stale_outputs
from ..reference.trained import TRAINED_CASE
from .case_runner import CallEffects, CaseRunner, CompletedCall
from .diagnosis import Diagnosis, diagnose, of_gradient

_ILL_CONDITIONED = "the reference is ill-conditioned"
_TIES = "the reference's result depends on the order of ties"
EXCUSES = (_ILL_CONDITIONED, _TIES)
_DERIVED_WOULD_FAIL = "The candidate meets the problem's own bounds, and --tolerance derived"
_LEAST_DIVISOR = 1e-8


@dataclass
class CheckedCall:
    effects: CallEffects
    failure: OutputMismatch | None
    excuse: str = ""  # why a failure on this edge says nothing about the candidate

    @property
    def is_wrong(self) -> bool:
        return self.failure is not None and not self.excuse


class CallChecker:
    def __init__(
        self, runner: CaseRunner, result: Result, row: WorkloadRow, definition: Location
    ) -> None:
        self.runner, self.calibrated, self.result = runner, runner.calibrated, result
        self._row, self._definition = row, definition
        self._own_draws = False
        self._warned_of_write = False
        self._asked: list[str] = []
        self._was_right: set[str] = set()
        self.calls = 0

    @property
    def has_seen_enough(self) -> bool:
        """An error ends the checks, unless it is variation: a wrong value would matter more."""
        errors = (f for f in self.result.findings if f.severity is Severity.ERROR)
        return any(finding.rule is not Rule.NONDETERMINISTIC for finding in errors)

    def examine(
        self, expectation: Expectation, conditions: CallConditions | None = None
    ) -> CheckedCall:
        call = self.runner.run(self.runner.candidate, expectation, conditions or CallConditions())
        is_new = expectation.case.name not in self._was_right
        checked = self.judge(expectation, call)
        if is_new and not checked.effects.wrong_form and not checked.excuse:
            self.runner.with_room(lambda: self._measure(expectation, checked))
        return checked

    def _measure(self, expectation: Expectation, checked: CheckedCall) -> None:
        tolerances, row = expectation.tolerances, self._row
        least = max(tolerances.fixed.atol if tolerances.fixed else 0, _LEAST_DIVISOR)
        if checked.failure or not expectation.case.is_edge:
            for path, tensor in checked.effects.tensors.items():
                errors = largest_errors(tensor, expectation.outputs.tensors[path], least)
                row.absolute_error = max(row.absolute_error or 0, errors[0])
                row.relative_error = max(row.relative_error or 0, errors[1])
        is_noted = any(note.startswith(_DERIVED_WOULD_FAIL) for note in self.result.notes)
        if tolerances.are_stated and not checked.failure and not is_noted:
            self._note_derived_failure(expectation, checked.effects.tensors)

    def _note_derived_failure(self, expectation: Expectation, actual: dict[str, Tensor]) -> None:
        forms = {path: form_of(expectation.outputs.tensors[path]) for path in actual}
        if path := next((p for p, tensor in actual.items() if form_of(tensor) != forms[p]), None):
            fault = f"{path} is {form_of(actual[path])} where the reference has {forms[path]}"
        else:
            derived = expectation.under_derived_bounds()
            failure = derived.judge(actual, self._own_draws)
            if not failure or self._excuse(derived, has_failed=True):
                return
            fault = f"{failure[0]}{failure[1].summary}"
        where = f"{expectation.case.name}{self.calibrated.workload.place}"
        self.result.note(f"{_DERIVED_WOULD_FAIL} would have failed it: {fault}, on input {where}.")

    def judge(self, expectation: Expectation, call: CompletedCall) -> CheckedCall:
        self.calls += 1
        self._asked.append(expectation.case.name)
        effects = self.runner.read(expectation, call)
        self._report_inputs(expectation, effects)
        if effects.wrong_form:
            return CheckedCall(effects, effects.wrong_form, self._excuse(expectation, True))
        failure = self.runner.with_room(lambda: expectation.judge(effects.tensors, self._own_draws))
        if expectation.judged_as_draw and not self._own_draws and not failure:
            self._admit_own_draws(expectation)
        if not failure:
            self._was_right.add(expectation.case.name)
            if self.calibrated.strength.could_be_stale(expectation, effects.tensors):
                self.report_weakness(
                    "rounding moves its result so far that a stale one would pass, and the "
                    "candidate's is not much nearer than that"
                )
        return CheckedCall(effects, failure, self._excuse(expectation, failure is not None))

    def _excuse(self, expectation: Expectation, has_failed: bool) -> str:
        if expectation.is_ill_conditioned():
            return _ILL_CONDITIONED
        if has_failed and self.runner.with_room(expectation.depends_on_ties):
            return _TIES
        return ""

    def passes(
        self, expectation: Expectation, checked: CheckedCall, circumstance: str = ""
    ) -> bool:
        """Reports a wrong call, and moves a stateful reference on. False ends the checks."""
        if checked.is_wrong:
            self.report(expectation, checked, circumstance)
        self.calibrated.reference.advance(expectation.case)
        return not self.has_seen_enough

    def _admit_own_draws(self, expectation: Expectation) -> None:
        self._own_draws = True
        self.result.note(
            "The reference is random, and the candidate draws other numbers from the same seed. "
            f"Compared were: {WHAT_IS_COMPARED}."
        )
        usual = self.runner.expect(
            f"{self.calibrated.strength.timed_family}-{expectation.case.seed}"
        )
        stale = stale_outputs(self.runner.expect, usual)
        if stale is not None and not usual.judge_as_draw(stale):
            self.report_weakness("its result for one input would pass as a draw for another")

    def report_weakness(self, weakness: str) -> None:
        if any(cause.id is CauseId.WEAK_REFERENCE for cause in self.result.causes):
            return
        calibrated, workload = self.calibrated, self.calibrated.workload
        problem = calibrated.reference.code.problem
        inputs = problem.terms.inputs
        self.result.check(1, "reference", Status.WARN, weakness)
        if not calibrated.is_timed:
            self.result.note(f"Workload {workload.name} verifies nothing: {weakness}.")
            return
        message = f"the reference cannot tell right from wrong: {weakness}"
        self.result.cause(CauseId.WEAK_REFERENCE, message)
        fix = f"change the problem or {inputs}, so that the output depends on the inputs"
        if calibrated.tolerances.are_stated:
            fix = f"try --tolerance derived, or {fix}"
        self.result.findings.append(
            Finding(
                Rule.WEAK_REFERENCE,
                message,
                "Within the error bounds, the output does not depend on the inputs. A candidate "
                "that computes nothing would pass, so no speed-up is given.",
                fix,
                severity=Severity.WARNING,
            ).at(definition_of(problem.reference_entry()))
        )

    def add_finding(self, finding: Finding) -> None:
        self.result.findings.append(finding.at(self._definition))

    def replay_advice(self, expectation: Expectation) -> str:
        case, seed = expectation.case, self.calibrated.options.seed
        weights = " The weights differ from case to case too." if case.weights else ""
        name = self.calibrated.workload.name
        workload = f"--workload {name} " if name else ""
        return (
            f"Input {case.name} is {case.description}.{weights} "
            f"Replay it with {workload}--seed {seed} --replay {case.name}"
        )

    def report(
        self,
        expectation: Expectation,
        checked: CheckedCall,
        circumstance: str = "",
        severity: Severity = Severity.ERROR,
        diagnosis: Diagnosis | None = None,
    ) -> None:
        assert checked.failure is not None
        path, mismatch = checked.failure
        self.runner.device.memory()  # A neighbour's appetite may be the cause.
        if checked.effects.wrong_form and severity is Severity.ERROR:
            self._row.fault = "dtype" if checked.effects.is_only_dtype_wrong else "shape"
        name = expectation.case.name
        earlier = [asked for asked in self._asked if asked != name]
        found = diagnosis or diagnose(self.runner, expectation, checked.effects, earlier, severity)
        if is_gradient(path) and not found.explanation and not checked.effects.wrong_form:
            found = of_gradient(checked.effects.tensors.get(path))
        if expectation.case.name in self._was_right and not circumstance and name != TRAINED_CASE:
            circumstance = "Other calls on the same input were right."
        prose = (mismatch.detail, circumstance, found.explanation, self.replay_advice(expectation))
        self.add_finding(
            Finding(
                Rule.WRONG_RESULT,
                f"{path}{mismatch.summary}, on input {name}",
                " ".join(filter(None, prose)),
                found.fix,
                severity,
            )
        )

    def _report_inputs(self, expectation: Expectation, effects: CallEffects) -> None:
        reported = self.result.has_finding(Rule.INPUT_MUTATION)
        if effects.mutation and not reported:
            self.result.check(1, "inputs unchanged", Status.FAIL, effects.mutation)
            self.add_finding(
                Finding(
                    Rule.INPUT_MUTATION,
                    f"the candidate changes an input: {effects.mutation}",
                    "The reference leaves it alone, so a caller may still need its values. "
                    + self.replay_advice(expectation),
                    "write to a new tensor, or clone the input first",
                )
            )
        if effects.skipped_write and not self._warned_of_write and not expectation.case.is_edge:
            self._warned_of_write = True
            self.add_finding(
                Finding(
                    Rule.WRONG_RESULT,
                    f"the reference writes to {effects.skipped_write}, and the candidate does not",
                    "The outputs are compared all the same. If callers rely on that write, the "
                    "candidate skips work that they need.",
                    "write the input as the reference does, or make the reference leave it alone",
                    severity=Severity.WARNING,
                )
            )
