"""`--explicit-state`: weights that change from call to call."""

from typing import Any

import torch
from torch import Tensor

from ..common.weights import initial_level, named_weights
from .edges import holds_labels


class WeightVariation:
    """New values for every weight, near the old ones and with their signs and zero patterns."""

    def __init__(self, model: Any) -> None:
        live = named_weights(model)
        copies = {id(weight): weight.detach().clone() for weight in live.values()}
        self.originals = {name: copies[id(weight)] for name, weight in live.items()}
        self._ranges = {id(copies[id(weight)]): _range_of(weight) for weight in live.values()}

    def draw(self, generator: torch.Generator) -> dict[str, Tensor]:
        drawn: dict[int, Tensor] = {}
        for original in self.originals.values():
            if id(original) not in drawn:
                drawn[id(original)] = self._vary(original, generator)
        return {name: drawn[id(original)] for name, original in self.originals.items()}

    def _vary(self, original: Tensor, generator: torch.Generator) -> Tensor:
        limits = self._ranges[id(original)]
        if limits is None:
            return original
        draw = torch.empty_like(original).uniform_(*limits, generator=generator)
        return draw.mul_(original) if limits == _FACTORS else draw


_FACTORS = (0.5, 1.5)
_OFFSETS = (-0.25, 0.25)
# For a parameter that starts too small to show in the output, as a layer scale does.
_GROWN, _SMALL = (0.1, 0.5), 1e-3


def _range_of(weight: Tensor) -> tuple[float, float] | None:
    if not weight.is_floating_point() or weight.itemsize < 2 or not weight.numel():
        return None
    if not weight.any():
        return _OFFSETS
    if weight.requires_grad and 0 < (initial_level(weight) or 0) < _SMALL:
        return _GROWN
    weight = weight.detach()
    is_mask = holds_labels(weight) and bool(weight.min() != weight.max())
    return None if is_mask else _FACTORS
