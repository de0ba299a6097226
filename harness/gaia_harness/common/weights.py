"""A model's weights: their names, and fingerprints by which to recognise them."""

import math
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from .tensors import chunks, finite_part, is_dense

_NEGLIGIBLE = 1e-4


@dataclass(frozen=True)
class Fingerprint:
    """With sums that a renaming, a reshaping or a transposition leaves alone."""

    name: str
    shape: list[int]
    is_parameter: bool
    total: float
    magnitude: float


@dataclass(frozen=True)
class WeightSource:
    """A parameter or buffer as a constructor first made it, with values all equal or negligible."""

    number: int  # in the order of creation
    names: list[str]  # none if the constructor dropped its module
    attribute: str
    shape: list[int]
    level: float
    is_trainable: bool


@dataclass(frozen=True)
class NewValues:
    """Uniform draws that are the same in every process, shape and floating-point type."""

    seed: int
    low: float
    high: float

    def draw(self, shape: torch.Size) -> Tensor:
        values = torch.empty(shape, dtype=torch.float32, device="cpu")
        values.uniform_(self.low, self.high, generator=torch.Generator().manual_seed(self.seed))
        return values.bfloat16()


def initial_level(weight: Tensor) -> float | None:
    """The one value that a weight holds, or its largest if all are negligible."""
    if not weight.is_floating_point() or weight.itemsize < 2 or not weight.numel():
        return None
    # Its first row is enough to tell a random weight.
    for part in (weight.detach()[(0,) * max(weight.dim() - 1, 0)], weight.detach()):
        low, high = float(part.min()), float(part.max())
        if not math.isfinite(high - low) or (low != high and max(-low, high) >= _NEGLIGIBLE):
            return None
    return high


def named_weights(model: Any) -> dict[str, Tensor]:
    """Parameters and buffers. A tensor that has two names appears under both."""
    if not isinstance(model, torch.nn.Module):
        return {}
    parameters = dict(model.named_parameters(remove_duplicate=False))
    return parameters | dict(model.named_buffers(remove_duplicate=False))


def fingerprints(model: Any) -> list[Fingerprint]:
    prints = []
    for name, weight in named_weights(model).items():
        dense = weight.detach() if is_dense(weight) else weight.detach().contiguous()
        total = magnitude = 0.0
        for chunk in chunks(dense):
            values = finite_part(chunk).double()
            total += float(values.sum())
            magnitude += float(values.abs_().sum())
        is_parameter = isinstance(weight, torch.nn.Parameter)
        prints.append(Fingerprint(name, list(weight.shape), is_parameter, total, magnitude))
    return prints
