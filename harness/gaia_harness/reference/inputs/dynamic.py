"""`--dynamic`: the dimensions that vary, and the sizes at which to try them."""

import math
import re
from dataclasses import dataclass

import torch
from torch import Tensor

from ...common.errors import UsageError

_FORMS = "NAME=LO:HI or INPUT.DIM[,INPUT.DIM...]=LO:HI"


@dataclass(frozen=True)
class Dimension:
    """A named size of the problem or, where it has `axes`, axes of its inputs."""

    label: str
    low: int
    high: int
    axes: tuple[tuple[str, int], ...]

    @classmethod
    def parse(cls, text: str) -> "Dimension":
        match = re.fullmatch(r"(\w+|\w+\.-?\d+(?:,\w+\.-?\d+)*)=(\d+):(\d+)", text)
        if not match:
            raise UsageError(f"--dynamic {text}: expected {_FORMS}")
        label, low, high = match[1], int(match[2]), int(match[3])
        if not 1 <= low <= high:
            raise UsageError(f"--dynamic {text}: the range needs 1 <= LO <= HI")
        parts = [part.split(".") for part in label.split(",")] if "." in label else []
        return cls(label, low, high, tuple((name, int(axis)) for name, axis in parts))

    def sizes(self) -> list[int]:
        """Both ends, their neighbours, a prime, and each side of a power of two."""
        middle = (self.low + self.high) // 2
        power = 1 << (middle.bit_length() - 1)
        wanted = [self.high, self.low, self.high - 1, self.low + 1, _prime_from(middle)]
        wanted += [power + 1, power - 1]
        return list(dict.fromkeys(size for size in wanted if self.low <= size <= self.high))


def _prime_from(number: int) -> int:
    while any(number % divisor == 0 for divisor in range(2, math.isqrt(number) + 1)):
        number += 1
    return number


def size_combinations(dimensions: list[Dimension]) -> list[dict[Dimension, int]]:
    """Each dimension alone at each of its sizes, then all of them together."""
    alone = [{dimension: size} for dimension in dimensions for size in dimension.sizes()]
    if len(dimensions) < 2:
        return alone
    return [
        {dimension: dimension.high for dimension in dimensions},
        {dimension: dimension.low for dimension in dimensions},
        {dimension: max(dimension.high - 1, dimension.low) for dimension in dimensions},
        *alone,
    ]


def resized(draws: list[Tensor], axis: int, size: int) -> Tensor:
    """A tensor of that size along `axis`, cut from generated ones, repeated if need be."""
    joined = torch.cat(draws, axis)
    index = torch.arange(size, device=joined.device) % joined.shape[axis]
    return joined.index_select(axis, index)
