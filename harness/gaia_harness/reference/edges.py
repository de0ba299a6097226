"""Edge inputs, made in place from generated ones.

Each new element is a function of the old element alone, and zeros stay zero. So a triangular,
sparse or symmetric input keeps its structure, whatever that is.
"""

import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from ..common.tensors import bits, chunks, flat, is_real_valued, largest_magnitude
from ..numerics.narrow_floats import editable, holds_exponents, is_narrow
from .inputs.domains import Domain

_LARGEST_HALF_SPIKE = 2.0**14


def holds_labels(tensor: Tensor) -> bool:
    """Whether the values are integers in all but type, as masks and targets of ±1 are."""
    if not is_real_valued(tensor) or is_narrow(tensor):
        return not is_narrow(tensor)
    return all(torch.equal(chunk, chunk.round()) for chunk in chunks(tensor))


def variable_inputs(tensors: list[Tensor], spared: Sequence[int] = ()) -> list[int]:
    """The inputs that edges change: no labels, unless there is nothing else."""
    real = [i for i, t in enumerate(tensors) if is_real_valued(t) and t.numel()]
    real = [index for index in real if index not in spared and not holds_exponents(tensors[index])]
    if len(real) == 1:
        return real
    return [index for index in real if not holds_labels(tensors[index])] or real


def _transposes_to(tensor: Tensor, sign: int) -> bool:
    if tensor.dim() < 2 or tensor.shape[-1] != tensor.shape[-2] or tensor.shape[-1] < 2:
        return False
    first_rows_agree = torch.equal(tensor[..., 0, :], sign * tensor[..., :, 0])
    return first_rows_agree and torch.equal(tensor, sign * tensor.mT)


def _negative(tensor: Tensor) -> None:
    if _transposes_to(tensor, -1):
        tensor.neg_()
    else:
        flat(tensor).abs_().neg_()


def _scatter_signs(tensor: Tensor) -> None:
    for chunk in chunks(tensor):
        hashed = bits(chunk.abs()).long().mul_(0x2545F4914F6CDD1D)
        chunk.copy_(torch.where(hashed < 0, -chunk, chunk))


def _signed(tensor: Tensor) -> None:
    _scatter_signs(tensor)
    tensor.mul_(4)


def _constant(tensor: Tensor) -> None:
    keeps_signs = _transposes_to(tensor, -1)
    for chunk in chunks(tensor):
        level = chunk.sign() if keeps_signs else chunk.sign().abs_()
        chunk.copy_(torch.where(chunk.isfinite(), level.mul_(0.5), chunk))


def _tied(tensor: Tensor) -> None:
    step = 2.0 ** math.ceil(math.log2(largest_magnitude(tensor) or 1)) / 4
    for chunk in chunks(tensor):
        chunk.copy_(chunk.abs().div_(step).ceil_().sub_(0.5).mul_(step).mul_(chunk.sign()))


def _scaled(exponent: int, exponent_in_half: int) -> Callable[[Tensor], object]:
    return lambda t: t.mul_(2.0 ** (exponent_in_half if t.dtype == torch.float16 else exponent))


def _at_mean(tensor: Tensor) -> None:
    """The one constant that keeps both a range and the sums of rows."""
    if not tensor.is_complex() and tensor.all() and tensor.min() * tensor.max() > 0:
        tensor.fill_(float(tensor.mean(dtype=torch.float32)))


@dataclass(frozen=True)
class Edge:
    description: str
    apply: Callable[[Tensor], object]
    # The narrowest domain that it stays within.
    domain: Domain = Domain.ONE_SIGN
    # Sums of equal terms round the same way at every step, so their errors do not cancel.
    has_equal_terms: bool = False
    takes_signs: bool = False
    leaves_range: bool = True
    # What it does instead to fp8 and fp4, which have little range.
    apply_narrow: Callable[[Tensor], object] | None = None


EDGES = {
    "negative": Edge("every element negative", _negative, Domain.FREE),
    "signed": Edge("mixed signs, 4 times as large", _signed, Domain.FREE),
    "zero": Edge("every element zero", Tensor.zero_, Domain.FREE, has_equal_terms=True),
    "constant": Edge(
        "every element equal",
        _constant,
        Domain.NORMALISED,
        has_equal_terms=True,
        leaves_range=False,
    ),
    "tied": Edge("four distinct magnitudes", _tied, has_equal_terms=True, leaves_range=False),
    "large": Edge("large", _scaled(8, 5), takes_signs=True, apply_narrow=_scaled(4, 4)),
    "huge": Edge("very large", _scaled(17, 10), takes_signs=True, apply_narrow=_scaled(8, 8)),
    "tiny": Edge(
        "very small",
        _scaled(-27, -7),
        has_equal_terms=True,
        apply_narrow=_scaled(-6, -6),
    ),
}
RANGE_EDGES = ("huge", "tiny")


def apply_edge(
    edge: Edge,
    tensors: list[Tensor],
    signs_allowed: bool,
    domains: Sequence[Domain] = (),
    spared: Sequence[int] = (),
) -> None:
    """An input stays as it is where the edge would take it out of its domain."""
    for index in variable_inputs(tensors, spared):
        domain = domains[index] if domains else Domain.FREE
        if domain > edge.domain:
            continue
        with editable(tensors[index]) as values:
            if edge.takes_signs and signs_allowed and not domain:
                _scatter_signs(values)
            if domain and edge.apply is _constant:
                _at_mean(values)
            else:
                ((is_narrow(tensors[index]) and edge.apply_narrow) or edge.apply)(values)


def spike_ends(tensor: Tensor, terms: float) -> None:
    """Makes the first and the last element count in a sum of so many terms, along any axis."""
    is_half = tensor.dtype == torch.float16
    size = (largest_magnitude(tensor) or 1) * max(terms / (64 if is_half else 8), 4)
    size = min(size, _LARGEST_HALF_SPIKE) if is_half else size
    vector = flat(tensor)
    # Unequal, so that they make no tie.
    for position, share in ((0, 0.75), (-1, 1.0)):
        if vector[position].isfinite():
            vector[position] = vector[position].sign() * (share * size)


def change_one_element(tensor: Tensor, seed: int, domain: Domain = Domain.FREE) -> int:
    """Makes one element, not a zero, stand out. Returns its position in memory."""
    vector, generator = flat(tensor), random.Random(seed)
    positions = [generator.randrange(vector.numel()) for _ in range(64)]
    position = next((p for p in positions if vector[p] != 0), positions[0])
    mirror_sign = next((sign for sign in (1, -1) if _transposes_to(tensor, sign)), 0)
    value = 4 * (largest_magnitude(tensor) or 1)
    if domain:
        low, high, old = float(vector.min()), float(vector.max()), float(vector[position])
        value = low if low and old - low > high - old else high or low
    if mirror_sign and not tensor.is_complex():
        size = tensor.shape[-1]
        row_step, column_step = tensor.stride()[-2:]
        row, column = position // row_step % size, position // column_step % size
        vector[position + (column - row) * (row_step - column_step)] = mirror_sign * value
    vector[position] = value
    return position
