"""The same call again and again, over free memory that is filled with different bytes."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass

from ..common.result import Finding, listing
from ..common.tensors import digest, is_real_valued
from ..common.vocabulary import Rule, Severity, Status
from ..common.worker_messages import CallConditions
from ..reference.expectation import Expectation, OutputMismatch
from .call_checker import CallChecker

# As floats: zero, NaN, and a huge number. Interleaved, so that a drift in time fits none of them.
_POISONS = (0x00, 0xFF, 0x00, 0x7B, 0xFF, 0x00)
_CONFIRMATIONS = 2
_REFERENCE_REPEATS = 12


@dataclass(frozen=True)
class Repeat:
    poison: int
    # Indices are left out where ties may fall either way.
    digests: tuple[tuple[str, int], ...]
    failure: OutputMismatch | None
    has_new_nans: bool


def _follows_poison(repeats: list[Repeat], trait: Callable[[Repeat], Hashable]) -> bool:
    """Whether a trait of the output changes with the poison, and with nothing else."""
    pairs = {(repeat.poison, trait(repeat)) for repeat in repeats}
    return len(pairs) == len(set(_POISONS)) and len({value for _, value in pairs}) > 1


def _reads_poison(repeats: list[Repeat]) -> bool:
    return _follows_poison(repeats, lambda r: r.digests) or _follows_poison(
        repeats, lambda r: (r.failure is None, r.has_new_nans)
    )


class RepeatCheck:
    def __init__(self, checker: CallChecker, expectation: Expectation) -> None:
        self._checker, self._expectation = checker, expectation
        self._result, self._calibrated = checker.result, checker.calibrated
        self._has_ties = (
            self._calibrated.has_indices and self._calibrated.reference.selecting_operators
        )

    def run(self) -> OutputMismatch | None:
        """Returns the first wrong value that the poison does not explain."""
        repeats = self._rounds(anew=False)
        if _reads_poison(repeats):
            has_buffers = self._expectation.case.buffers
            self._report_poison(repeats, "free memory" + " or an output buffer" * bool(has_buffers))
            return None
        self._result.check(
            1, "poisoned memory", Status.PASS, "the output ignores what free memory held"
        )
        self._judge_variation(repeats)
        return next((r.failure for r in repeats if r.failure), None)

    def blames_kept_memory(self) -> bool:
        """After a wrong value: tests the memory that a model allocates once, and reports it."""
        if self._repeat(0x00, anew=True).failure:
            return False
        repeats = self._rounds(anew=True)
        if _reads_poison(repeats):
            self._report_poison(repeats, "the memory that a new model allocates")
        return _reads_poison(repeats)

    def _rounds(self, anew: bool) -> list[Repeat]:
        repeats: list[Repeat] = []
        for _ in range(1 + _CONFIRMATIONS):
            repeats += [self._repeat(poison, anew) for poison in _POISONS]
            if not _reads_poison(repeats):
                break
        return repeats

    def _repeat(self, poison: int, anew: bool) -> Repeat:
        runner = self._checker.runner
        if anew or self._calibrated.reference.is_stateful:
            runner.construct(runner.construction(poison))
        checked = self._checker.examine(self._expectation, CallConditions(poison=poison))
        tensors = checked.effects.tensors
        compared = {p: t for p, t in tensors.items() if is_real_valued(t) or not self._has_ties}
        new_nans = checked.failure is not None and self._calibrated.has_new_nans(tensors)
        digests = tuple((path, digest(tensor)) for path, tensor in compared.items())
        return Repeat(poison, digests, checked.failure, new_nans)

    def _report_poison(self, repeats: list[Repeat], memory: str) -> None:
        shown = max(repeats, key=lambda r: (r.failure is not None, r.poison))
        example = ""
        gets = "is given or allocates," if self._expectation.case.buffers else "allocates"
        if shown.failure:
            path, mismatch = shown.failure
            example = f"With it full of 0x{shown.poison:02X}, {path}{mismatch.summary}. "
        self._result.check(
            1, "poisoned memory", Status.FAIL, f"the output follows what {memory} held"
        )
        self._checker.add_finding(
            Finding(
                Rule.UNINITIALIZED_READ,
                f"the output depends on memory that the candidate {gets} and does not write",
                f"In {len(repeats)} calls on the same input, the output changed whenever the "
                f"contents of {memory} did. {example}"
                + self._checker.replay_advice(self._expectation),
                "write every element of the output, and zero an accumulator before adding to it",
            )
        )

    def _judge_variation(self, repeats: list[Repeat]) -> None:
        distinct = {repeat.digests for repeat in repeats}
        if len(distinct) == 1:
            detail = f"{len(repeats)} calls on one input gave the same bits"
            if self._has_ties:
                operators = listing(self._calibrated.reference.selecting_operators)
                detail += f"; waived for indices, as the reference runs {operators}"
            self._result.check(1, "determinism", Status.PASS, detail)
        elif waiver := self._waiver():
            self._result.check(1, "determinism", Status.WAIVED, waiver)
        else:
            self._report_variation(repeats, len(distinct))

    def _waiver(self) -> str:
        reference, expectation = self._calibrated.reference, self._expectation
        if reference.is_random:
            return "the reference is random"
        if reference.survey.atomic:
            operators = listing(sorted(reference.survey.atomic))
            return f"the reference adds in no fixed order, in {operators}"
        reruns = (reference.run(expectation.case) for _ in range(_REFERENCE_REPEATS))
        if reference.varies or not all(map(expectation.outputs.equals, reruns)):
            return "the reference's own bits vary from call to call"
        return ""

    def _report_variation(self, repeats: list[Repeat], distinct: int) -> None:
        within = all(repeat.failure is None for repeat in repeats)
        tolerated = within and self._calibrated.options.determinism == "tolerance"
        paths = [
            p
            for p, value in repeats[0].digests
            if any((p, value) not in r.digests for r in repeats)
        ]
        summary = f"{len(repeats)} calls on one input gave {distinct} different results"
        self._result.check(1, "determinism", Status.WARN if tolerated else Status.FAIL, summary)
        explanation = f"The bits of {listing(paths)} vary, and the reference's do not. " + (
            "All are within the error bounds. "
            if within
            else "Not all are within the error bounds. "
        )
        fix = "add in a fixed order" if within else "look for a race, or state kept between calls"
        if within and not tolerated:
            fix += ", or pass --determinism tolerance"
        self._checker.add_finding(
            Finding(
                Rule.NONDETERMINISTIC,
                summary,
                explanation + self._checker.replay_advice(self._expectation),
                fix,
                Severity.WARNING if tolerated else Severity.ERROR,
            )
        )
