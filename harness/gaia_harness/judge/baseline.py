"""What the baseline may use, and what it turned out to be."""

from collections.abc import Callable

import torch

from ..common import flags
from ..common.products import Float32Products
from ..common.result import Result, listing
from ..common.vocabulary import Stage
from ..common.worker_messages import DescribeCompilation
from ..reference.calibration import CalibratedReference
from .case_runner import CaseRunner


def _admits_tf32(calibrated: CalibratedReference) -> bool:
    tolerances, survey = calibrated.tolerances, calibrated.reference.survey
    if calibrated.options.allow_tf32 or tolerances.are_derived:
        return calibrated.options.allow_tf32
    if tolerances.are_stated and not (survey.has_products and torch.float32 in survey.dtypes):
        return False
    usual = calibrated.expect(calibrated.usual_name)
    before = flags.read_flags()
    try:
        flags.allow_tf32()
        narrowed = calibrated.reference.run(usual.case)
    finally:
        flags.set_flags(before)
    return usual.judge_quickly(narrowed.tensors, {}) is None


def _reference_multiplications(calibrated: CalibratedReference) -> int:
    products = Float32Products()
    calibrated.reference.run(calibrated.cases.make(calibrated.usual_name), mode=products)
    return products.multiplications


def needs_tf32(runner: CaseRunner, count_candidates: Callable[[], int]) -> bool:
    """Where nobody asked for TF32, and the bounds admit it all the same.

    A candidate that leaves the reference's matrix products to PyTorch, in float32, has gained
    nothing by that. Any other may have.
    """
    calibrated = runner.calibrated
    if not runner.with_room(lambda: _admits_tf32(calibrated)):
        return False
    multiplications = runner.with_room(lambda: _reference_multiplications(calibrated))
    return multiplications == 0 or count_candidates() < multiplications


def describe_baseline(runner: CaseRunner, result: Result, uses_tf32: bool) -> None:
    name: str = runner.calibrated.options.baseline
    if name == "inductor":
        compiled = runner.baseline.ask(Stage.TIMING, DescribeCompilation())
        reasons = f" ({listing(compiled.eager_reasons, 2)})" if compiled.eager_reasons else ""
        if not compiled.graphs:
            name += ", which fell back on eager code"
            result.note(f"Inductor compiled nothing{reasons}, so the baseline is eager code.")
        elif reasons:
            name += ", partly eager"
            result.note(f"Inductor fell back on eager code for part of the baseline{reasons}.")
    result.settings["baseline"] = name + (", with TF32" if uses_tf32 else "")
