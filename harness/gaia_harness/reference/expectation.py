"""What the reference expects for one case, and whether some outputs meet it.

Measuring the reference's noise takes many runs, and can only widen a bound. So it is done step
by step, and only while a candidate is outside the bound so far.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import torch
from torch import Tensor

from ..common.backward import is_gradient
from ..common.device import is_out_of_memory
from ..common.tensors import (
    byte_count,
    element_name,
    flat,
    is_real_valued,
    largest_magnitude,
    root_mean_square,
    same_bits,
)
from ..numerics.bounds import (
    NOISE_FACTOR,
    Bound,
    FixedBound,
    Mismatch,
    Noise,
    relative_bound,
    show,
    summation_roundoffs,
)
from ..numerics.distribution import check_as_draw
from ..numerics.operators import KINKS
from ..numerics.rounding import TF32_ROUNDOFF, Jitter, Tf32
from ..numerics.selections import Selection
from ..numerics.ties import OtherTies
from .cases import Case
from .code import ReferenceFailure
from .model import Outputs, ReferenceModel
from .own_checker import OwnChecker

_FLOAT64 = -1
_NOISE_STEPS = ((0, 1), (_FLOAT64,), (2, 3, 4, 5), tuple(range(6, 16)))
_JITTER_SHARE = 1 / 32  # of the roundoffs that the bound allows outright
# An edge is ill-conditioned where the bound would be a tenth of the output.
_WIDEST_USEFUL_BOUND = 0.1
_MOST_AMPLIFICATION = 30
_TIE_ORDERS = 3
_GROSS_SHARE, _GROSS_SIZE = 0.25, 1000

_WHOLE_RESULT = "the result"

OutputMismatch = tuple[str, Mismatch]


@dataclass
class Tolerances:
    """What the expectations of one reference share."""

    tf32: Tf32
    fixed: FixedBound | None
    checker: OwnChecker | None = None
    are_stated: bool = False  # by the problem
    # Of each output, on the usual inputs.
    scales: dict[str, float] = field(default_factory=dict)
    noises: dict[str, Noise] = field(default_factory=dict)
    float64_problem: str = ""

    @property
    def are_derived(self) -> bool:
        return not self.fixed and not self.checker


def _is_same(actual: Tensor, expected: Tensor) -> bool:
    return actual.shape == expected.shape and same_bits(actual, expected)


class Expectation:
    def __init__(
        self,
        reference: ReferenceModel,
        tolerances: Tolerances,
        case: Case,
        outputs: Outputs | None = None,
    ) -> None:
        self.reference, self.tolerances, self.case = reference, tolerances, case
        self.outputs = outputs or reference.run(case)
        growth = sum(t.numel() for t in case.tensors) / max(reference.input_elements, 1)
        self._terms = reference.survey.longest_sum * max(growth, 1)
        self._roundoffs = summation_roundoffs(self._terms, case.has_equal_terms)
        self._bounds: dict[str, Bound] = {}
        self._steps_taken = 0
        self._lost_all_precision = False
        self._selections: dict[str, Selection] | None = None
        self.judged_as_draw = False

    def bound(self, path: str) -> Bound:
        if path not in self._bounds:
            expected = self.outputs.tensors[path]
            scale = root_mean_square(expected) or self.tolerances.scales.get(path) or 1.0
            relative = relative_bound(expected.dtype, self._roundoffs)
            is_ordinary = not (self.case.has_equal_terms or self.case.is_extreme)
            of_product = is_ordinary and self.reference.survey.has_products
            self._bounds[path] = Bound(expected, relative, scale, of_product)
        return self._bounds[path]

    def judge(self, actual: dict[str, Tensor], own_draws: bool = False) -> OutputMismatch | None:
        """The first output out of bounds. `own_draws`: its random numbers are known to differ."""
        failure = self.judge_quickly(actual, {})
        if failure and not self.case.is_edge and not self._steps_taken:
            failure = self.judge_quickly(actual, self.tolerances.noises)
        last_step = 1 if self.reference.is_random and own_draws else len(_NOISE_STEPS)
        while failure and self._can_widen(failure) and self._steps_taken < last_step:
            self.measure_noise()
            failure = self.judge_quickly(actual, {})
            if self.is_ill_conditioned():
                return failure
        if failure and self.reference.is_random:
            self.judged_as_draw = True
            return self.judge_as_draw(actual)
        return failure

    def _can_widen(self, failure: OutputMismatch) -> bool:
        path, mismatch = failure
        if path == _WHOLE_RESULT:
            return False
        expected = self.outputs.tensors[path]
        if self.tolerances.fixed and not self._is_rescaled(path) and is_real_valued(expected):
            return False
        is_gross = mismatch.share > _GROSS_SHARE and expected.numel() > _GROSS_SIZE
        return not (is_gross and self._steps_taken >= len(_NOISE_STEPS) - 1)

    def judge_quickly(
        self, actual: dict[str, Tensor], noises: dict[str, Noise]
    ) -> OutputMismatch | None:
        """With the noise given, or else measured so far."""
        expected = self.outputs.tensors
        differing = {p: t for p, t in actual.items() if not _is_same(t, expected[p])}
        if self.case.has_equal_terms and self.reference.survey.names & KINKS:
            differing = {p: t for p, t in differing.items() if not is_gradient(p)}
        returned = {
            p: t for p, t in differing.items() if p in self.outputs.forms and not is_gradient(p)
        }
        checker, remark = self.tolerances.checker, ""
        if checker and returned:
            complaint = checker.complaint(self.case, self.outputs, returned)
            says = f"says: {complaint.removesuffix('.')}."
            if not complaint:
                differing = {p: t for p, t in differing.items() if p not in returned}
            elif not self.case.is_edge:
                return _WHOLE_RESULT, Mismatch(f" fails {checker.name}", f"It {says}")
            else:
                remark = f" {checker.name} {says}"
        for path, tensor in differing.items():
            if mismatch := self._check(path, tensor, noises.get(path)):
                return path, replace(mismatch, detail=mismatch.detail + remark)
        return None

    def under_derived_bounds(self) -> "Expectation":
        derived = replace(self.tolerances, fixed=None, checker=None, are_stated=False)
        return Expectation(self.reference, derived, self.case, self.outputs)

    def own_complaint(self) -> str:
        """What the problem's checker has against the reference's own result."""
        checker = self.tolerances.checker
        return checker.complaint_about_reference(self.case, self.outputs) if checker else ""

    def _check(self, path: str, actual: Tensor, noise: Noise | None) -> Mismatch | None:
        fixed, expected = self.tolerances.fixed, self.outputs.tensors[path]
        if not is_real_valued(expected):
            if selection := self._selection(path):
                return self._check_indices(actual, expected, selection)
            if fixed and self.tolerances.are_stated:
                return fixed.check(actual, expected)
        elif fixed and not self._is_rescaled(path):
            return fixed.check(actual, expected) or self._check_not_blank(actual, expected)
        elif fixed:
            if not fixed.check(actual, expected, self._growth(path)):
                return None
        mismatch = self.bound(path).check(actual, noise)
        if mismatch and is_real_valued(expected) and (checker := self.tolerances.checker):
            reach = checker.reach
            if not FixedBound(reach * self.bound(path).scale, reach).check(actual, expected):
                return None
        return mismatch

    def _is_rescaled(self, path: str) -> bool:
        """An absolute tolerance is meant for outputs of the usual size, and not for gradients."""
        return self.case.is_edge or is_gradient(path)

    def _growth(self, path: str) -> float:
        scales, scale = self.tolerances.scales, self.bound(path).scale
        if not is_gradient(path):
            return max(scale / (scales.get(path) or 1), 1)
        return scale / max((usual for p, usual in scales.items() if not is_gradient(p)), default=1)

    def _check_not_blank(self, actual: Tensor, expected: Tensor) -> Mismatch | None:
        """A problem's absolute tolerance may exceed all of a small output."""
        if (
            self.tolerances.are_stated
            and largest_magnitude(expected)
            and not largest_magnitude(actual)
        ):
            return Mismatch(" is all zeros, and the reference's is not")
        return None

    def _selection(self, path: str) -> Selection | None:
        if self._selections is None:
            selects = self.reference.selecting_operators
            self._selections = self.reference.selections(self.case) if selects else {}
        return self._selections.get(path)

    def _check_indices(
        self, actual: Tensor, expected: Tensor, selection: Selection
    ) -> Mismatch | None:
        def first(wrong: Tensor, problem: str) -> Mismatch:
            at = int(wrong.byte().argmax())
            got, wanted = show(flat(actual)[at]), show(flat(expected)[at])
            summary = f"{element_name(actual, at)} is {got} where the reference has {wanted}"
            return Mismatch(summary, f"That index {problem}.", float(wrong.float().mean()))

        if (outside := ~selection.in_range(flat(actual))).any():
            return first(outside, "is out of range")
        got, wanted = selection.values(actual), selection.values(expected)
        width, scale = self._selection_width(selection.source), root_mean_square(wanted)
        close = torch.isclose(got.double(), wanted.double(), width, width * scale, equal_nan=True)
        if not close.all():
            at = int((~close).byte().argmax())
            return first(~close, f"selects {show(got[at])}, not {show(wanted[at])}: it is no tie")
        if selection.distinct and (again := selection.repeats(actual)).any():
            return first(again, "appears twice in its row")
        return None

    def _selection_width(self, source: Tensor) -> float:
        """Values that were computed may change places within their own error."""
        if any(torch._C._is_alias_of(source, tensor) for tensor in self.case.tensors):
            return 0.0
        if self.tolerances.fixed and is_real_valued(source):
            return max(self.tolerances.fixed.atol, self.tolerances.fixed.rtol)
        admits_tf32 = is_real_valued(source) and self.tolerances.tf32 != Tf32()
        return 2 * relative_bound(source.dtype, self._roundoffs) + admits_tf32 * 8 * TF32_ROUNDOFF

    def judge_as_draw(self, actual: dict[str, Tensor]) -> OutputMismatch | None:
        bounds = {path: self.bound(path) for path in actual}
        widths = {}
        for path, bound in bounds.items():
            usual = bound.width(self.tolerances.noises.get(path))
            fixed = self.tolerances.fixed
            # No element's own noise is known here, as the masks differ.
            derived = max(usual, bound.width()) * (8 if self.case.is_edge else 1)
            widths[path] = max(derived, fixed.atol, fixed.rtol) if fixed else derived
        return check_as_draw(
            actual, bounds, widths, lambda draw: self.reference.run(self.case, draw=draw).tensors
        )

    def measure_noise(self, by_element: bool = True) -> None:
        """Takes the next step."""
        for other in self._sound_runs(_NOISE_STEPS[self._steps_taken]):
            for path, expected in self.outputs.tensors.items():
                if path in other and other[path].shape == expected.shape:
                    self.bound(path).observe(other.pop(path), by_element)
        self._steps_taken += 1

    def _sound_runs(self, numbers: tuple[int, ...]) -> Iterator[dict[str, Tensor]]:
        for number in numbers:
            try:
                yield self._in_float64() if number == _FLOAT64 else self._jittered(number)
            except ReferenceFailure:
                # It checks its own values, and these are too near to what it refuses.
                if not self.reference.device.is_usable():
                    raise

    def _jittered(self, number: int) -> dict[str, Tensor]:
        reference, device = self.reference, self.reference.device
        roundoffs = summation_roundoffs(self._terms) * _JITTER_SHARE
        jitter = Jitter(roundoffs, self.tolerances.tf32, number % 2 == 0, device.generator(number))
        fits = device.has_room_for(byte_count(self.case.tensors) + 2 * reference.peak_bytes)
        prepare = jitter.shaken_copy if fits else None
        outputs = reference.run(self.case, mode=jitter, prepare=prepare)
        self._lost_all_precision |= jitter.lost_all_precision
        return outputs.tensors

    def _in_float64(self) -> dict[str, Tensor]:
        reference, tolerances = self.reference, self.tolerances
        narrowest = min((t.itemsize for t in self.case.tensors if is_real_valued(t)), default=4)
        needed = byte_count(self.case.tensors) + reference.weight_bytes + reference.peak_bytes
        if reference.is_random:
            tolerances.float64_problem = "would draw other random numbers"
        elif not reference.device.has_room_for(needed * 8 // min(narrowest, 8)):
            tolerances.float64_problem = "does not fit in memory"
        if tolerances.float64_problem:
            return {}
        try:
            return reference.run_in_float64(self.case).tensors
        except ReferenceFailure as failure:
            tolerances.float64_problem = f"fails ({failure.reason})"
        except (RuntimeError, MemoryError) as error:
            if not is_out_of_memory(error):
                raise
            tolerances.float64_problem = "does not fit in memory"
        return {}

    def depends_on_ties(self) -> bool:
        """Whether, on this edge, another order of ties gives a result that would not pass."""
        reference = self.reference
        if not self.case.is_edge or not reference.selecting_operators:
            return False
        for generator in (None, *map(reference.device.generator, range(_TIE_ORDERS))):
            other = reference.run(self.case, mode=OtherTies(generator))
            if other.forms != self.outputs.forms or self.judge_quickly(other.tensors, {}):
                return True
        return False

    def _is_only_noise(self, path: str) -> bool:
        """As is the gradient of a bias ahead of a norm. That says nothing against an edge."""
        return NOISE_FACTOR * self.tolerances.noises.get(path, Noise()).rms > _WIDEST_USEFUL_BOUND

    def is_ill_conditioned(self) -> bool:
        """Whether, on this edge, the noise measured so far leaves nothing to judge."""
        if not self.case.is_edge:
            return False
        for path, bound in self._bounds.items():
            if not is_real_valued(bound.expected):
                continue
            if is_gradient(path) and self._is_only_noise(path):
                continue
            usual_scale = self.tolerances.scales.get(path, 0.0)
            noise = bound.noise.rms * bound.scale / max(bound.scale, usual_scale)
            usual = max(
                self.tolerances.noises.get(path, Noise()).rms, bound.relative * _JITTER_SHARE
            )
            # A norm of equal values divides rounding errors by next to nothing.
            amplified = self.case.has_equal_terms and noise > _MOST_AMPLIFICATION * usual
            if amplified or NOISE_FACTOR * noise > _WIDEST_USEFUL_BOUND:
                return True
        return self._lost_all_precision
