"""Edges of integer and boolean inputs.

Integers often have a structure that kernels rightly rely on: offsets ascend, and group sizes add
up. So only three kinds change: independent draws, one repeated value, and permutations.
"""

import random
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor

from ...common.tensors import flat
from .domains import Origin

_TYPES = (torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64)


@dataclass(frozen=True)
class IntegerRange:
    kind: Literal["drawn", "repeated", "permutation"]
    low: int
    high: int
    # Of a repeated value, the end at which it does not lie already.
    ends: tuple[str, ...]

    def move_to_end(self, tensor: Tensor, end: str) -> str:
        """Returns what it did, in words."""
        value, other = (self.low, self.high) if end == "lowest" else (self.high, self.low)
        tensor.fill_(value)
        if (self.low, self.high) != (0, 1) or not tensor.dim() or tensor.shape[-1] < 2:
            return f"all {value}"
        # A row that is masked altogether has no agreed result, whichever value masks.
        tensor[..., 0] = other
        return f"all {value} but the first of each row"

    def change_one(self, tensor: Tensor, seed: int) -> int:
        """Returns the element's position in memory."""
        vector = flat(tensor)
        # The last, so that a mask stays a prefix.
        last = vector.numel() - 1
        position = last if self.kind == "repeated" else random.Random(seed).randint(0, last)
        old = int(vector[position])
        if self.kind == "permutation":
            neighbour = position - 1 if position else 1
            vector[position] = int(vector[neighbour])
            vector[neighbour] = old
        elif self.kind == "repeated" and self.high > 1:
            vector[position] = self.high // 2
        else:
            vector[position] = self.low if old - self.low > self.high - old else self.high
        return position


def integer_range(tensor: Tensor, origin: Origin, others: list[Tensor]) -> IntegerRange | None:
    """None where no change is known to stay within what the problem means."""
    if tensor.dtype not in _TYPES or not tensor.numel():
        return None
    low, high, count = int(tensor.min()), int(tensor.max()), tensor.numel()
    is_mask = tensor.dtype == torch.bool
    if origin.is_independent:
        low, high = (0, 1) if is_mask else _drawn_ends(tensor, origin) or (low, high)
        if low < high:
            return IntegerRange("drawn", low, high, ("lowest", "highest"))
    sizes = {size for other in others for size in other.shape}
    if low == high:
        if is_mask or (high == 1 and tensor.dim() > 1):
            return IntegerRange("repeated", 0, 1, ("lowest" if high else "highest",))
        is_partition = count > 1 and high not in sizes and high * count in sizes
        if high < 2 or is_partition:
            return None
        return IntegerRange("repeated", 1, high, ("lowest",))
    could_be_offsets = high in sizes and count not in sizes
    if (low, high) != (0, count - 1) or is_mask or could_be_offsets:
        return None
    return IntegerRange("permutation", low, high, ()) if tensor.unique().numel() == count else None


def _drawn_ends(tensor: Tensor, origin: Origin) -> tuple[int, int] | None:
    limits = torch.iinfo(tensor.dtype)
    fits = origin.ends and limits.min <= origin.ends[0] and origin.ends[1] <= limits.max
    return origin.ends if fits else None
