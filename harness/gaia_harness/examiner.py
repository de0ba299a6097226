"""Judges calls of the candidate one at a time, and turns a wrong one into a finding."""

from dataclasses import dataclass

from .channel import Message
from .diagnosis import Diagnosis, diagnose
from .distribution import WHAT_IS_COMPARED
from .expectation import Expectation, Failure
from .requests import Manner
from .result import Finding, Result, definition_of
from .rig import Answer, Delivery, Rig
from .strength import stale_outputs


@dataclass
class Outcome:
    answer: Answer
    failure: Failure | None
    ill_conditioned: bool = False

    @property
    def is_wrong(self) -> bool:
        return self.failure is not None and not self.ill_conditioned


class Examiner:
    def __init__(self, rig: Rig, result: Result, candidate_place: Message) -> None:
        self.rig, self.oracle, self.result = rig, rig.oracle, result
        self._place = candidate_place
        self._own_draws = False
        self._warned_of_write = False
        self._asked: list[str] = []
        self._was_right: set[str] = set()
        self.calls = 0

    def examine(self, expectation: Expectation, manner: Manner | None = None) -> Outcome:
        delivery = self.rig.run(self.rig.candidate, expectation, manner or Manner())
        return self.judge(expectation, delivery)

    def judge(self, expectation: Expectation, delivery: Delivery) -> Outcome:
        self.calls += 1
        self._asked.append(expectation.case.name)
        answer = self.rig.read(expectation, delivery)
        self._report_inputs(expectation, answer)
        if answer.wrong_form:
            return Outcome(answer, answer.wrong_form)
        failure = self.rig.with_room(lambda: expectation.judge(answer.tensors, self._own_draws))
        if expectation.judged_as_draw and not self._own_draws and not failure:
            self._admit_own_draws(expectation)
        if not failure:
            self._was_right.add(expectation.case.name)
            if self.oracle.strength.could_be_stale(expectation, answer.tensors):
                self.report_weakness(
                    "rounding moves its result so far that a stale one would pass, and the "
                    "candidate's is not much nearer than that"
                )
        return Outcome(answer, failure, expectation.is_ill_conditioned())

    def passes(self, expectation: Expectation, outcome: Outcome, circumstance: str = "") -> bool:
        """Reports a wrong outcome, and moves a stateful reference on. False ends the checks."""
        if outcome.is_wrong:
            self.report(expectation, outcome, circumstance)
        self.oracle.reference.advance(expectation.case)
        return not self.result.rejected

    def _admit_own_draws(self, expectation: Expectation) -> None:
        self._own_draws = True
        self.result.note(
            "The reference is random, and the candidate draws other numbers from the same seed. "
            f"Compared were: {WHAT_IS_COMPARED}."
        )
        usual = self.rig.expect(f"{self.oracle.strength.timed_family}-{expectation.case.seed}")
        stale = stale_outputs(self.rig.expect, usual)
        if stale is not None and not usual.judge_as_draw(stale):
            self.report_weakness("its result for one input would pass as a draw for another")

    def report_weakness(self, weakness: str) -> None:
        if any(cause["id"] == "weak-reference" for cause in self.result.causes):
            return
        message = f"the reference cannot tell right from wrong: {weakness}"
        self.result.check(1, "reference", "warn", weakness)
        self.result.cause("weak-reference", message)
        self.result.findings.append(
            Finding(
                "weak-reference",
                message,
                "Within the error bounds, the output does not depend on the inputs. A candidate "
                "that computes nothing would pass, so no speed-up is given.",
                "change the problem or get_inputs(), so that the output depends on the inputs",
                severity="warning",
            ).at(definition_of(self.oracle.reference.model))
        )

    def add_finding(self, finding: Finding) -> None:
        self.result.findings.append(finding.at(self._place))

    def replay_advice(self, expectation: Expectation) -> str:
        case, seed = expectation.case, self.oracle.options.seed
        weights = " The weights differ from case to case too." if case.weights else ""
        return (
            f"Input {case.name} is {case.description}.{weights} "
            f"Replay it with --seed {seed} --replay {case.name}"
        )

    def report(
        self,
        expectation: Expectation,
        outcome: Outcome,
        circumstance: str = "",
        severity: str = "error",
        diagnosed: bool = True,
    ) -> None:
        assert outcome.failure is not None
        path, mismatch = outcome.failure
        name = expectation.case.name
        earlier = [asked for asked in self._asked if asked != name]
        found = Diagnosis()
        if diagnosed:
            found = diagnose(self.rig, expectation, outcome.answer, earlier, severity)
        if expectation.case.name in self._was_right and not circumstance:
            circumstance = "Other calls on the same input were right."
        prose = (mismatch.detail, circumstance, found.explanation, self.replay_advice(expectation))
        self.add_finding(
            Finding(
                "wrong-result",
                f"{path}{mismatch.summary}, on input {name}",
                " ".join(filter(None, prose)),
                found.fix,
                severity,
            )
        )

    def _report_inputs(self, expectation: Expectation, answer: Answer) -> None:
        reported = any(finding.rule == "input-mutation" for finding in self.result.findings)
        if answer.mutation and not reported:
            self.result.check(1, "inputs unchanged", "fail", answer.mutation)
            self.add_finding(
                Finding(
                    "input-mutation",
                    f"the candidate changes an input: {answer.mutation}",
                    "The reference leaves it alone, so a caller may still need its values. "
                    + self.replay_advice(expectation),
                    "write to a new tensor, or clone the input first",
                )
            )
        if answer.skipped_write and not self._warned_of_write and not expectation.case.is_edge:
            self._warned_of_write = True
            self.add_finding(
                Finding(
                    "wrong-result",
                    f"the reference writes to {answer.skipped_write}, and the candidate does not",
                    "The outputs are compared all the same. If callers rely on that write, the "
                    "candidate skips work that they need.",
                    "write the input as the reference does, or make the reference leave it alone",
                    severity="warning",
                )
            )
