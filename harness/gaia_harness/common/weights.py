"""A model's weights: their names, and fingerprints by which to recognise them."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from .tensors import chunks, finite_part, is_dense


@dataclass(frozen=True)
class Fingerprint:
    """With sums that a renaming, a reshaping or a transposition leaves alone."""

    name: str
    shape: list[int]
    is_parameter: bool
    total: float
    magnitude: float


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
