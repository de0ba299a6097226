"""Judging a candidate that draws its own random numbers: it must look like one more draw."""

import math
import statistics
from collections.abc import Callable

import torch
from torch import Tensor

from ..common.tensors import chunks, count_not_finite, finite_part, flat
from .bounds import Bound, Mismatch

WHAT_IS_COMPARED = (
    "outputs that no draw changes, in full; elements that take one of two values, as after "
    "dropout, by those values; and the rest by mean, root mean square, share of zeros, and "
    "distance from and projection on the mean of the reference's draws"
)
_STATISTICS = (
    "mean",
    "root mean square",
    "share of zeros",
    "distance from the reference's average",
    "projection on the reference's average",
)
# A rate held in eight bits is off by up to this much.
_RATE_SLACK = 2.0**-8
# With fewer elements behind it than this, a statistic is far from normally distributed.
_ENOUGH_ELEMENTS = 200
# (draws, standard deviations). A failure is confirmed with more draws.
_ROUNDS = ((10, 7.0), (48, 7.0))

Draw = Callable[[int], dict[str, Tensor]]


class _Draws:
    """What the reference's draws of one output have in common."""

    def __init__(self, first: Tensor) -> None:
        self._low = torch.cat([finite_part(chunk) for chunk in chunks(first)])
        self._high, self._average = self._low.clone(), self._low.clone()
        self._averaged = 1
        self._two_valued = True
        self._not_finite = count_not_finite(first)
        self._rows: list[list[float]] = []
        self._effective_size = math.inf

    def add(self, draw: Tensor, held_out: bool) -> None:
        """The first draws make the average, and the held-out ones show how far a draw strays."""
        self._not_finite = max(self._not_finite, count_not_finite(draw))
        self._averaged += not held_out
        parts = (chunks(tensor) for tensor in (draw, self._low, self._high, self._average))
        for chunk, low, high, average in zip(*parts, strict=True):
            values = finite_part(chunk)
            self._two_valued &= bool(((low == high) | (values == low) | (values == high)).all())
            torch.minimum(low, values, out=low)
            torch.maximum(high, values, out=high)
            if not held_out:
                average.lerp_(values, 1 / self._averaged)
        if held_out:
            row, effective_size = self._statistics(draw)
            self._rows.append(row)
            self._effective_size = min(self._effective_size, effective_size)

    def _statistics(self, tensor: Tensor) -> tuple[list[float], float]:
        sums = torch.zeros(7, dtype=torch.float64, device=self._low.device)
        for chunk, average in zip(chunks(tensor), chunks(self._average), strict=True):
            x, average = finite_part(chunk).double(), average.double()
            gap = (x - average).square_()
            terms = (x, x * x, (x == 0).double(), gap, gap * gap, x * average, average * average)
            sums += torch.stack([term.sum() for term in terms])
        count = self._low.numel()
        mean, square, zeros, gaps, fourth, product, anchor = (sums / count).tolist()
        row = [mean, math.sqrt(square), zeros, math.sqrt(gaps), product / math.sqrt(anchor or 1)]
        return row, count * gaps * gaps / fourth if fourth else 0.0

    def check(self, actual: Tensor, bound: Bound, width: float, z: float) -> Mismatch | None:
        if torch.equal(self._low, self._high):
            return bound.check(actual)
        if (count := count_not_finite(actual)) > 2 * self._not_finite:
            return Mismatch(f" has {count:,} elements that are NaN or infinite")
        return self._check_values(actual, bound, width) or self._check_statistics(
            actual, bound.scale, width, z
        )

    def _check_values(self, actual: Tensor, bound: Bound, width: float) -> Mismatch | None:
        if not self._two_valued or actual.is_complex():
            return None
        low, high = self._low, self._high
        values = flat(actual).to(low.dtype)
        nearest = torch.where((values - low).abs() < (values - high).abs(), low, high)
        unknown = low == high
        if bool((unknown | (low == 0) | (high == 0)).all()):
            # Dropout: the other value is zero even where no draw has shown it.
            nearest.masked_fill_(values == 0, 0)
            unknown &= low == 0
        nearest = torch.where(unknown | ~values.isfinite(), values, nearest)
        return Bound(nearest.to(actual.dtype).view_as(actual), width, bound.scale).check(actual)

    def _check_statistics(
        self, actual: Tensor, scale: float, width: float, z: float
    ) -> Mismatch | None:
        got, _ = self._statistics(actual)
        columns = zip(*self._rows, strict=True)
        for name, value, column in zip(_STATISTICS, got, columns, strict=True):
            centre = statistics.fmean(column)
            allowed = z * statistics.stdev(column)
            if self._effective_size < _ENOUGH_ELEMENTS:
                allowed = max(allowed, 4 * (max(column) - min(column)))
            if name == "share of zeros":
                allowed += _RATE_SLACK + 4 / self._low.numel()
            else:
                allowed += (2 * width + _RATE_SLACK) * scale
            if abs(value - centre) > allowed:
                return Mismatch(
                    f" has a {name} of {value:.6g} where the reference has {centre:.6g}",
                    f"The reference is random; its draws allow a difference of {allowed:.2g}.",
                )
        return None


def check_as_draw(
    actual: dict[str, Tensor], bounds: dict[str, Bound], widths: dict[str, float], draw: Draw
) -> tuple[str, Mismatch] | None:
    paths = [path for path, tensor in actual.items() if tensor.numel()]
    failure = None
    for count, z in _ROUNDS:
        seen = {path: _Draws(bounds[path].expected) for path in paths}
        for number in range(1, count + count // 2):
            outputs = draw(number)
            for path in paths:
                seen[path].add(outputs[path], held_out=number >= count // 2)
        checked = ((p, seen[p].check(actual[p], bounds[p], widths[p], z)) for p in paths)
        failure = next(((path, mismatch) for path, mismatch in checked if mismatch), None)
        if failure is None:
            break
    return failure
