"""What the baseline may use, and what it turned out to be."""

from ..common import flags
from ..common.result import Result, listing
from ..common.vocabulary import Stage
from ..common.worker_messages import DescribeCompilation
from ..reference.calibration import CalibratedReference
from .case_runner import CaseRunner


def may_use_tf32(calibrated: CalibratedReference) -> bool:
    """Whether a candidate could: by --allow-tf32, or under a fixed bound that is wide enough."""
    if calibrated.options.allow_tf32 or not calibrated.tolerances.fixed:
        return calibrated.options.allow_tf32
    usual = calibrated.expect(calibrated.usual_name)
    before = flags.read_flags()
    try:
        flags.allow_tf32()
        narrowed = calibrated.reference.run(usual.case)
    finally:
        flags.set_flags(before)
    return usual.judge_quickly(narrowed.tensors, {}) is None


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
