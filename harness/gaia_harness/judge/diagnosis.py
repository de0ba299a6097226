"""Why a candidate's values are wrong, where one of the usual causes fits."""

from dataclasses import dataclass, replace

from ..common.device import is_out_of_memory
from ..common.result import listing
from ..common.vocabulary import Severity
from ..common.worker_messages import CallConditions
from ..numerics.rounding import Tf32
from ..reference.code import ReferenceFailure
from ..reference.edges import RANGE_EDGES
from ..reference.expectation import Expectation, Tolerances
from .case_runner import CallEffects, CaseRunner
from .weight_matching import differing_weights


@dataclass(frozen=True)
class Diagnosis:
    explanation: str = ""
    fix: str = "make the candidate agree with the reference on this input"


def diagnose(
    runner: CaseRunner,
    expectation: Expectation,
    effects: CallEffects,
    earlier: list[str],
    severity: Severity,
) -> Diagnosis:
    """`earlier` names the inputs of the calls before this one."""
    if effects.subclass or (
        effects.wrong_form and "holds no dense" in effects.wrong_form[1].summary
    ):
        return Diagnosis(
            "The output is a tensor subclass. Its memory is read as the call returns, and none of "
            "its methods is run.",
            "compute the values before returning, and return a plain tensor",
        )
    if effects.wrong_form:
        return Diagnosis(fix="return what the reference returns, in the same structure and types")
    try:
        return (
            _other_mode(runner, expectation, effects)
            or _other_weights(runner, expectation)
            or _stale(runner, expectation, effects, earlier)
            # That one calls the candidate again, which a warning's later checks must not meet.
            or _narrow_products(runner, expectation, effects, may_call=severity is Severity.ERROR)
            or _by_input(expectation)
        )
    except (RuntimeError, MemoryError) as error:
        if not is_out_of_memory(error):
            raise
        return _by_input(expectation)


def _other_mode(
    runner: CaseRunner, expectation: Expectation, effects: CallEffects
) -> Diagnosis | None:
    reference = expectation.reference
    try:
        outputs = reference.run_in_other_mode(expectation.case)
    except ReferenceFailure:
        return None
    if outputs.forms != expectation.outputs.forms or outputs.equals(expectation.outputs):
        return None
    other = Expectation(reference, expectation.tolerances, expectation.case, outputs)
    if other.judge_quickly(effects.tensors, expectation.tolerances.noises):
        return None
    if reference.model.training:
        return Diagnosis(
            "The candidate matches the reference in eval mode, but models run in training mode, "
            "as in KernelBench: norms use the batch's statistics, and dropout is on.",
            "follow self.training, or pass --mode eval if inference is what you optimise",
        )
    return Diagnosis(
        "The candidate matches the reference in training mode, but this run is in eval mode.",
        "follow self.training, or pass --mode train",
    )


def _other_weights(runner: CaseRunner, expectation: Expectation) -> Diagnosis | None:
    calibrated = runner.calibrated
    if unmatched := runner.unmatched_weights():
        return Diagnosis(
            f"Weights change between calls, and the candidate has no parameter or buffer in "
            f"which to put {listing(unmatched)}.",
            "keep each weight in its own shape and read it in every call, or drop --explicit-state",
        )
    if calibrated.variation or expectation.case.name != calibrated.usual_name:
        return None
    differing = differing_weights(
        calibrated.reference.fingerprints, runner.candidate_fingerprints()
    )
    if not differing or calibrated.options.weights == "state-dict":
        return None
    return Diagnosis(
        f"The candidate's weights differ from the reference's in {listing(differing)}. Both "
        "constructors start from the same seed, so they must draw the same numbers in the same "
        "order.",
        "create and initialise the weights as the reference does, or pass --weights state-dict",
    )


def _stale(
    runner: CaseRunner, expectation: Expectation, effects: CallEffects, earlier: list[str]
) -> Diagnosis | None:
    if runner.calibrated.strength.weakness or runner.calibrated.strength.stale_distances:
        return None
    for name in dict.fromkeys(earlier[-1:] + earlier[:1]):
        other = runner.calibrated.expect(name)
        if other.outputs.forms == expectation.outputs.forms and not other.judge_quickly(
            effects.tensors, expectation.tolerances.noises
        ):
            return Diagnosis(
                f"The output is the right one for an earlier call's input, {name}.",
                "compute the result in every call: new values can arrive at the same address",
            )
    return None


def _narrow_products(
    runner: CaseRunner, expectation: Expectation, effects: CallEffects, may_call: bool
) -> Diagnosis | None:
    everywhere = Tf32(cudnn=True, matmul=True)
    tolerances = expectation.tolerances
    if tolerances.tf32 == everywhere or tolerances.fixed or expectation.reference.is_random:
        return None
    lenient = replace(tolerances, tf32=everywhere, noises={})
    again = Expectation(expectation.reference, lenient, expectation.case, expectation.outputs)
    if again.judge(effects.tensors):
        return None
    if may_call and not _has_range_of_float32(runner, lenient):
        return Diagnosis(
            "Errors of this size, and wrong values beyond the range of float16, are what half "
            "precision inside a float32 computation gives.",
            "keep float32 operands, or judge both models under --precision fp16",
        )
    return Diagnosis(
        "The errors are within those of TF32, which tl.dot uses by default and the reference does "
        "not use here.",
        'multiply in full precision (tl.dot: input_precision="ieee"), or pass --allow-tf32',
    )


def _has_range_of_float32(runner: CaseRunner, tolerances: Tolerances) -> bool:
    calibrated = runner.calibrated
    if calibrated.options.edges != "error" or calibrated.reference.is_stateful:
        return True
    for name in RANGE_EDGES:
        try:
            edge = Expectation(calibrated.reference, tolerances, calibrated.cases.make(name))
        except ReferenceFailure:
            continue
        if not calibrated.has_new_nans(edge.outputs.tensors):
            effects = runner.read(edge, runner.run(runner.candidate, edge, CallConditions()))
            if edge.judge(effects.tensors) and not edge.is_ill_conditioned():
                return False
    return True


def _by_input(expectation: Expectation) -> Diagnosis:
    case = expectation.case
    if case.name in RANGE_EDGES:
        return Diagnosis(
            "Half precision inside a wider computation fails here, by its range.",
            "keep intermediates in the reference's type; --edges warn accepts a narrower range",
        )
    if case.is_edge:
        return Diagnosis(fix="handle this input too; --edges warn accepts a narrower domain")
    if case.name.startswith("size-"):
        return Diagnosis(fix="handle this size too, or narrow the range given to --dynamic")
    if case.weights:
        return Diagnosis(fix="read every weight and buffer in every call")
    return Diagnosis()
