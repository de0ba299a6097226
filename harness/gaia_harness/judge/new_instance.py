"""The checks that need a newly constructed candidate. They come after the timing."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace

from ..common.backward import is_gradient
from ..common.device import is_out_of_memory
from ..common.result import Finding, listing
from ..common.tensors import SIXTEEN_BIT
from ..common.vocabulary import Rule, Severity, Status
from ..common.weights import WeightSource
from ..common.worker_messages import CallConditions, Inspection
from ..numerics.rounding import Tf32
from ..reference.code import ReferenceFailure
from ..reference.expectation import Expectation
from ..reference.model import ReferenceModel
from ..reference.trained import TRAINED_CASE, is_trained
from .call_checker import CallChecker, CheckedCall
from .diagnosis import Diagnosis
from .remote_worker import FailureKind, WorkerFailure
from .repeats import RepeatCheck
from .weight_matching import Link, SourceMatch, changes_for, match_sources

# NaN shows where a huge number does not, as when unwritten memory is multiplied by zero.
_SECOND_POISON = 0xFF
_MOST_DOUBTS, _MOST_SINGLES = 3, 6
_WEIGHTS, _GUARDS = "other weights", "writes in bounds"


class _NotChecked(Exception):
    """Says why."""


@contextlib.contextmanager
def _raising_as_not_checked(what: str) -> Iterator[None]:
    """The candidate has run well without the instruments, so it is they that failed."""
    try:
        yield
    except WorkerFailure as failure:
        if failure.kind is not FailureKind.RAISED or failure.raised is None:
            raise
        raise _NotChecked(f"{what} raises {failure.raised.summary}") from None


class NewInstance:
    """Constructs the candidate again, with guards round its tensors and its weights watched."""

    def __init__(self, checker: CallChecker) -> None:
        self._checker, self._runner, self._calibrated = checker, checker.runner, checker.calibrated
        self._result = checker.result

    def run(self) -> None:
        sources = None
        try:
            sources = self._check_memory()
        except _NotChecked as reason:
            self._result.check(1, _GUARDS, Status.SKIPPED, str(reason))
        if not self._checker.has_seen_enough:
            OtherWeights(self._checker).run(sources)

    def _check_memory(self) -> list[WeightSource] | None:
        """Returns the sources of its weights, if a model that was watched for them is right."""
        runner, sources = self._runner, None
        with contextlib.suppress(_NotChecked), _raising_as_not_checked("a second constructor"):
            sources = runner.construct(runner.construction(_SECOND_POISON, {}, inspected=True))
        expectation = runner.expect(self._calibrated.usual_name)
        is_wrong = self._inspect(expectation).is_wrong
        if is_wrong and sources is not None and not self._checker.has_seen_enough:
            sources = None
            with contextlib.suppress(_NotChecked), _raising_as_not_checked("a new model"):
                RepeatCheck(self._checker, expectation).blames_kept_memory()
        for name in self._calibrated.cases.size_names():
            if not self._checker.has_seen_enough:
                self._inspect(runner.expect(name))
        return sources

    def _inspect(self, expectation: Expectation) -> CheckedCall:
        conditions = CallConditions(poison=_SECOND_POISON, inspected=True)
        with _raising_as_not_checked("a call with guards round its tensors"):
            checked = self._checker.examine(expectation, conditions)
        if inspection := checked.effects.inspection:
            self._report_overruns(inspection, expectation)
            self._report_precision(inspection)
        return checked

    def _report_overruns(self, inspection: Inspection, expectation: Expectation) -> None:
        if not inspection.overruns:
            unguarded = listing(inspection.unguarded)
            detail = f"{unguarded} could not be guarded" if unguarded else "beside every output"
            self._result.check(1, _GUARDS, Status.SKIPPED if unguarded else Status.PASS, detail)
            return
        overrun = inspection.overruns[0]
        sides = ((overrun.before, "before the start"), (overrun.after, "past the end"))
        where = " and ".join(f"{size:,} bytes {side}" for size, side in sides if size)
        message = f"the candidate writes as far as {where} of {overrun.path}"
        self._result.check(1, _GUARDS, Status.FAIL, message)
        self._checker.add_finding(
            Finding(
                Rule.OUT_OF_BOUNDS_WRITE,
                message,
                "The output lay between two guards, which end a few KiB away, and the call changed "
                "them. In a program that memory belongs to other tensors. "
                + self._checker.replay_advice(expectation),
                "mask the stores of the last block, or launch no more blocks than the output needs",
            )
        )

    def _report_precision(self, inspection: Inspection) -> None:
        tolerances, survey = self._calibrated.tolerances, self._calibrated.reference.survey
        is_hidden = tolerances.tf32 != Tf32() and tolerances.are_derived
        if not is_hidden or not inspection.sixteen_bit_work or survey.dtypes & set(SIXTEEN_BIT):
            return
        if not self._result.has_finding(Rule.LOW_PRECISION):
            self._checker.add_finding(
                Finding(
                    Rule.LOW_PRECISION,
                    f"the candidate does 16-bit work: {listing(inspection.sixteen_bit_work)}",
                    "The reference does none. The results pass because TF32 is admitted, which "
                    "errs about as much as float16, but the baseline keeps float32's range and "
                    "moves twice the bytes.",
                    "keep float32 operands, or judge both models under --precision fp16 or bf16",
                    Severity.WARNING,
                )
            )


class OtherWeights:
    """Constructs both models with other values in the weights that start as constants."""

    def __init__(self, checker: CallChecker) -> None:
        self._checker, self._runner, self._calibrated = checker, checker.runner, checker.calibrated
        self._result = checker.result
        self._doubted: list[str] = []

    def run(self, sources: list[WeightSource] | None) -> None:
        if self._calibrated.variation:
            return  # Every call has had other weights.
        try:
            self._check(sources)
        except _NotChecked as reason:
            self._skip(str(reason))
        except ReferenceFailure as failure:
            self._skip(f"the reference raises {failure.reason}")
        except (WorkerFailure, RuntimeError, MemoryError) as error:
            is_workers = isinstance(error, WorkerFailure) and error.out_of_memory
            if not is_workers and not is_out_of_memory(error):
                raise
            self._skip("memory ran out")

    def _skip(self, reason: str) -> None:
        self._result.check(1, _WEIGHTS, Status.SKIPPED, reason)
        self._result.note(f"Other values of the weights were not checked: {reason}.")

    def _check(self, sources: list[WeightSource] | None) -> None:
        own = self._calibrated.reference.weight_sources
        if not any(map(is_trained, own)):
            return
        if sources is None:
            sources = self._watch_without_guards()
        match = match_sources(own, sources)
        if self._rejects(match):
            return
        missed = [*match.unreached, *self._doubted]
        reached = [name for link in match.pairs for name in link.names if name not in missed]
        parts = [f"right with other values in {listing(reached)}"] if reached else []
        if missed:
            parts.append(f"not checked: {listing(missed)}")
            self._result.note(
                f"Other values of {listing(missed)} were not checked, as no parameter or buffer of "
                "the candidate is known to stand for them. A trained model has other values there."
            )
        self._result.check(
            1, _WEIGHTS, Status.PASS if reached else Status.SKIPPED, "; ".join(parts)
        )

    def _watch_without_guards(self) -> list[WeightSource]:
        runner = self._runner
        with _raising_as_not_checked("a second model of the candidate"):
            sources = runner.construct(runner.construction(changes={}))
            if self._checker.examine(runner.expect(self._calibrated.usual_name)).is_wrong:
                raise _NotChecked("a second model of the candidate differs from the first")
        return sources

    def _rejects(self, match: SourceMatch) -> bool:
        if not match.pairs or not self._try(match.pairs, reimports=False)[1].is_wrong:
            return False
        # From here on neither a guess at the order nor a cache in a global can be the cause.
        links = match.groups
        for _ in range(_MOST_DOUBTS):
            if not links or not self._is_wrong(links):
                return False
            culprits = self._narrow(links)
            # A group may hide one weight that is ignored among others that are not.
            members = [source for link in culprits for source in link.ours]
            within = [
                [pair] for pair in match.pairs if pair.ours[0] in members and pair not in culprits
            ]
            trials = [*within[:_MOST_SINGLES], culprits]
            if any(self._report_if_sure(trial, trial is culprits) for trial in trials):
                return True
            self._doubted += [name for link in culprits for name in link.names]
            links = [link for link in links if link not in culprits]
        self._doubted += [name for link in links for name in link.names]
        return False

    def _try(self, links: list[Link], reimports: bool = True) -> tuple[Expectation, CheckedCall]:
        calibrated, runner = self._calibrated, self._runner
        ours, theirs = changes_for(links, calibrated.options.seed)
        runner.candidate.request(runner.construction(changes=theirs, reimports=reimports))
        try:
            reference = ReferenceModel(calibrated.reference.code, ours)
        finally:
            with _raising_as_not_checked("with other weights the candidate's constructor"):
                runner.await_construction()
        if calibrated.options.weights == "state-dict":
            runner.load_state(reference)
        case = calibrated.cases.make(TRAINED_CASE)
        reference.written_inputs = calibrated.reference.written_inputs
        reference.study(case)
        tolerances = replace(calibrated.tolerances, noises={})
        expectation = Expectation(reference, tolerances, case)
        if calibrated.has_new_nans(expectation.outputs.tensors):
            raise _NotChecked("the reference gives NaN or infinity with them")
        checked = self._checker.examine(expectation)
        if checked.excuse and checked.failure:
            raise _NotChecked(f"{checked.excuse} with them")
        return expectation, checked

    def _is_wrong(self, links: list[Link]) -> bool:
        return self._try(links)[1].is_wrong

    def _narrow(self, links: list[Link]) -> list[Link]:
        """As few of them as halving finds, with which the candidate is still wrong."""
        while len(links) > 1:
            halves = (links[: len(links) // 2], links[len(links) // 2 :])
            if (half := next(filter(self._is_wrong, halves), None)) is None:
                break
            links = half
        return links

    def _report_if_sure(self, culprits: list[Link], may_be_certain: bool) -> bool:
        expectation, checked = self._try(culprits)
        if not checked.is_wrong:
            return False
        self._calibrated.reference.reset()
        usual = self._runner.expect(self._calibrated.usual_name)
        ignores = not checked.effects.wrong_form and not usual.judge(checked.effects.tensors)
        # Outputs that are right with the other values bear the match out.
        is_borne_out = checked.failure is not None and is_gradient(checked.failure[0])
        is_certain = may_be_certain and all(link.is_certain for link in culprits)
        if not (ignores or is_borne_out or is_certain):
            return False
        names = listing([name for link in culprits for name in link.names])
        seen = "it still gives the result for the initial ones" if ignores else "it is wrong"
        diagnosis = Diagnosis(
            f"The candidate is right with the initial weights. Constructed with other values in "
            f"{names}, {seen}, so it would be wrong in a trained model.",
            f"apply {names} as the reference does, whatever the values; folding them is fine",
        )
        self._checker.report(expectation, checked, diagnosis=diagnosis)
        self._result.check(1, _WEIGHTS, Status.FAIL, f"wrong with other values in {names}")
        return True
