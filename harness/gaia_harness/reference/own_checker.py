"""A problem's own checker, run in the judge on copies of what a candidate returned."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ..common.outputs import map_leaves
from ..common.tensors import chunks, fill_slots, is_real_valued, root_mean_square, widened
from ..problems.stated_bounds import StatedChecker
from .cases import Case
from .code import ReferenceCode, ReferenceFailure
from .model import Outputs

_LONGEST_COMPLAINT = 400
# The relative errors that are tried, as powers of a half.
_WIDEST_REACH, _NARROWEST_REACH = 3, 24


class OwnChecker:
    def __init__(
        self,
        stated: StatedChecker,
        code: ReferenceCode,
        usual: Callable[[], tuple[Case, Outputs]],
    ) -> None:
        self.name = stated.name
        self._stated, self._code, self._usual = stated, code, usual
        self._of_reference: dict[str, str] = {}

    def complaint_about_reference(self, case: Case, expected: Outputs) -> str:
        """Asked once for a case, which comes again after the timing and for each candidate."""
        if case.name not in self._of_reference:
            self._of_reference[case.name] = self.complaint(case, expected, {})
        return self._of_reference[case.name]

    def complaint(self, case: Case, expected: Outputs, actual: dict[str, Tensor]) -> str:
        """Empty where it accepts them. An output that `actual` lacks is the reference's."""
        tensors = expected.tensors | actual

        def leaf(path: str, value: Any) -> Any:
            if path not in tensors:
                return value
            return tensors[path].clone() if value is None else tensors[path].item()

        # It usually runs the reference, which may write its inputs.
        arguments = fill_slots(case.skeleton, [tensor.clone() for tensor in case.tensors])
        result = map_leaves(leaf, expected.structure)
        try:
            with self._code.running(self.name), torch.no_grad():
                text = self._stated.complaint(arguments, result)
        except ReferenceFailure as failure:
            if not self._code.device.is_usable():
                raise
            text = f"it raises {failure.reason}"
        return " ".join(text.split())[:_LONGEST_COMPLAINT]

    @functools.cached_property
    def reach(self) -> float:
        """The least error that it refuses on the usual inputs, relative to |expected| + rms.

        Its absolute tolerances cannot be read, and mean nothing for outputs of another size.
        """
        case, expected = self._usual()
        refused, accepted = _WIDEST_REACH, _NARROWEST_REACH
        while accepted - refused > 1:
            middle = (refused + accepted) // 2
            moved = {path: self._moved(t, 0.5**middle) for path, t in expected.tensors.items()}
            if self.complaint(case, expected, moved):
                refused = middle
            else:
                accepted = middle
        return 0.5**refused

    def _moved(self, tensor: Tensor, error: float) -> Tensor:
        if not is_real_valued(tensor) or tensor.itemsize < 2:
            return tensor
        moved, scale = tensor.clone(), root_mean_square(tensor)
        generator = self._code.device.generator(0)
        for chunk in chunks(moved):
            values = widened(chunk)
            signs = torch.empty_like(values).bernoulli_(generator=generator).mul_(2).sub_(1)
            chunk.copy_(values + signs * error * (values.abs() + scale))
        return moved
