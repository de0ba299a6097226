"""Edge inputs, made in place from generated ones.

Each new element is a function of the old element alone, and zeros stay zero. So a triangular,
sparse or symmetric input keeps its structure, whatever that is.
"""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from ..common.tensors import bits, chunks, flat, is_real_valued, largest_magnitude


def holds_labels(tensor: Tensor) -> bool:
    """Whether the values are integers in all but type, as masks and targets of ±1 are."""
    if not is_real_valued(tensor) or flat(tensor).itemsize < 2:
        return True
    return all(torch.equal(chunk, chunk.round()) for chunk in chunks(tensor))


def variable_inputs(tensors: list[Tensor]) -> list[int]:
    """The inputs that edges change: no labels, unless there is nothing else."""
    real = [i for i, t in enumerate(tensors) if is_real_valued(t) and t.itemsize > 1 and t.numel()]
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


@dataclass(frozen=True)
class Edge:
    description: str
    apply: Callable[[Tensor], object]
    # Sums of equal terms round the same way at every step, so their errors do not cancel.
    has_equal_terms: bool = False
    takes_signs: bool = False
    leaves_range: bool = True


EDGES = {
    "negative": Edge("every element negative", _negative),
    "signed": Edge("mixed signs, 4 times as large", _signed),
    "zero": Edge("every element zero", Tensor.zero_, has_equal_terms=True),
    "constant": Edge("every element 0.5", _constant, has_equal_terms=True, leaves_range=False),
    "tied": Edge("four distinct magnitudes", _tied, has_equal_terms=True, leaves_range=False),
    "large": Edge("large enough to overflow exp", _scaled(8, 5), takes_signs=True),
    "huge": Edge("beyond the range of float16", _scaled(17, 10), takes_signs=True),
    "tiny": Edge("below the range of float16", _scaled(-27, -7), has_equal_terms=True),
}
RANGE_EDGES = ("huge", "tiny")


def apply_edge(edge: Edge, tensors: list[Tensor], signs_allowed: bool) -> None:
    for index in variable_inputs(tensors):
        if edge.takes_signs and signs_allowed:
            _scatter_signs(tensors[index])
        edge.apply(tensors[index])


def change_one_element(tensor: Tensor, seed: int) -> int:
    """Makes one element, not a zero, stand out. Returns its position in memory."""
    vector, generator = flat(tensor), random.Random(seed)
    positions = [generator.randrange(vector.numel()) for _ in range(64)]
    position = next((p for p in positions if vector[p] != 0), positions[0])
    mirror_sign = next((sign for sign in (1, -1) if _transposes_to(tensor, sign)), 0)
    value = 4 * (largest_magnitude(tensor) or 1)
    if mirror_sign and not tensor.is_complex():
        size = tensor.shape[-1]
        row_step, column_step = tensor.stride()[-2:]
        row, column = position // row_step % size, position // column_step % size
        vector[position + (column - row) * (row_step - column_step)] = mirror_sign * value
    vector[position] = value
    return position
