"""A model's weights: naming them, recognising them under other names, and varying them."""

import math
from typing import Any

import torch
from torch import Tensor

from .channel import Message
from .edges import holds_labels
from .tensors import chunks, finite_part, is_dense


def named_weights(model: Any) -> dict[str, Tensor]:
    """Parameters and buffers. A tensor that has two names appears under both."""
    if not isinstance(model, torch.nn.Module):
        return {}
    parameters = dict(model.named_parameters(remove_duplicate=False))
    return parameters | dict(model.named_buffers(remove_duplicate=False))


def fingerprints(model: Any) -> list[Message]:
    """Sums that a renaming, a reshaping or a transposition leaves alone."""
    prints = []
    for name, weight in named_weights(model).items():
        dense = weight.detach() if is_dense(weight) else weight.detach().contiguous()
        total = magnitude = 0.0
        for chunk in chunks(dense):
            values = finite_part(chunk).double()
            total += float(values.sum())
            magnitude += float(values.abs_().sum())
        prints.append(
            {
                "name": name,
                "shape": list(weight.shape),
                "parameter": isinstance(weight, torch.nn.Parameter),
                "total": total,
                "magnitude": magnitude,
            }
        )
    return prints


def _same_size(first: Message, second: Message) -> bool:
    return math.prod(first["shape"]) == math.prod(second["shape"])


def same_values(first: Message, second: Message) -> bool:
    slack = 1e-9 * first["magnitude"]
    sums_agree = all(abs(first[key] - second[key]) <= slack for key in ("total", "magnitude"))
    return sums_agree and _same_size(first, second)


def match_weights(reference: list[Message], candidate: list[Message]) -> dict[str, str]:
    """The candidate's name for each weight: the same name, or else the same values, in order."""
    unused = {entry["name"]: entry for entry in candidate}
    matched = {}
    for entry in reference:
        if entry["name"] in unused and unused[entry["name"]]["shape"] == entry["shape"]:
            matched[entry["name"]] = unused.pop(entry["name"])["name"]
    for entry in reference:
        if entry["name"] in matched:
            continue
        twins = [name for name, other in unused.items() if same_values(entry, other)]
        twins = [name for name in twins if _squeezed(unused[name]) == _squeezed(entry)]
        # A norm's weight and its running variance both start as ones.
        twins.sort(key=lambda name: unused[name]["parameter"] != entry["parameter"])
        if twins:
            matched[entry["name"]] = unused.pop(twins[0])["name"]
    return matched


def _squeezed(entry: Message) -> list[int]:
    return [size for size in entry["shape"] if size != 1]


def differing_weights(reference: list[Message], candidate: list[Message]) -> list[str]:
    """Parameters that the candidate seems to have, by name or by size, with other values."""
    by_name = {entry["name"]: entry for entry in candidate}
    strays = [c for c in candidate if not any(same_values(r, c) for r in reference)]

    def differs(entry: Message) -> bool:
        namesake = by_name.get(entry["name"])
        if namesake and _same_size(entry, namesake):
            return not same_values(entry, namesake)
        if any(same_values(entry, other) for other in candidate):
            return False
        return any(stray["parameter"] and _same_size(entry, stray) for stray in strays)

    return [entry["name"] for entry in reference if entry["parameter"] and differs(entry)]


def neglected_buffers(
    initial: list[Message], reference: list[Message], candidate: list[Message]
) -> list[str]:
    """Buffers that the reference has updated, and that the candidate holds as they began."""
    now, theirs = ({entry["name"]: entry for entry in model} for model in (reference, candidate))
    matched = match_weights(initial, candidate)
    return [
        entry["name"]
        for entry in initial
        if entry["name"] in matched.keys() & now.keys()
        and not same_values(entry, now[entry["name"]])
        and same_values(entry, theirs[matched[entry["name"]]])
    ]


class WeightVariation:
    """New values for every weight, near the old ones and with their signs and zero patterns."""

    def __init__(self, model: Any) -> None:
        live = named_weights(model)
        copies = {id(weight): weight.detach().clone() for weight in live.values()}
        self.originals = {name: copies[id(weight)] for name, weight in live.items()}
        self._ranges = {id(original): _range_of(original) for original in copies.values()}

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
        return draw if limits == _OFFSETS else draw.mul_(original)


_FACTORS = (0.5, 1.5)
_OFFSETS = (-0.25, 0.25)


def _range_of(weight: Tensor) -> tuple[float, float] | None:
    if not weight.is_floating_point() or weight.itemsize < 2 or not weight.numel():
        return None
    if not weight.any():
        return _OFFSETS
    is_mask = holds_labels(weight) and bool(weight.min() != weight.max())
    return None if is_mask else _FACTORS
