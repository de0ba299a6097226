"""A run of the reference in which top-k, sort, argmax and their kind break ties another way."""

from typing import Any

import torch
from torch import Tensor

from ..common.operator_mode import OperatorMode, name_of, tensors_in
from .operators import SELECTIONS

# Far below what tells two values of float32 apart, and above the roundoff of float64.
_RELATIVE_NUDGE, _ABSOLUTE_NUDGE = 2.0**-40, 1e-200
_INTEGER_NUDGE = 0.25


class OtherTies(OperatorMode):
    """Ties fall by chance or, without a generator, as if later elements were larger."""

    def __init__(self, generator: torch.Generator | None) -> None:
        super().__init__()
        self._generator = generator

    def intercept(self, operator: Any, args: list[Any], kwargs: dict[str, Any]) -> Any:
        result = operator(*args, **kwargs)
        name, results = name_of(operator), tensors_in(result)
        is_defined = name == "mode" or kwargs.get("stable") or operator._schema.is_mutable
        has_indices = len(results) == 2 or name.startswith("arg")
        if name not in SELECTIONS or is_defined or not has_indices:
            return result
        results[-1].copy_(tensors_in(operator(self._nudged(args[0]), *args[1:], **kwargs))[-1])
        return result

    def _nudged(self, source: Tensor) -> Tensor:
        values = source.double()
        if self._generator and self._generator.device.type == source.device.type:
            ranks = torch.empty_like(values).uniform_(generator=self._generator)
        else:
            ranks = torch.linspace(0, 1, source.numel(), dtype=values.dtype, device=values.device)
        if not source.is_floating_point():
            return values + ranks.view_as(values) * _INTEGER_NUDGE
        steps = values.nan_to_num(0, 0, 0).abs_().mul_(_RELATIVE_NUDGE).add_(_ABSOLUTE_NUDGE)
        return values + ranks.view_as(values) * steps
