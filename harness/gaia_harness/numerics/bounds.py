"""The error bounds. docs/gate.md states them, and why they are what they are.

Errors are taken relative to |expected| + scale, where scale is the root mean square of the
expected tensor, so that they mean the same for a softmax and for a sum of millions.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from ..common.tensors import (
    CHUNK_ELEMENTS,
    chunks,
    element_name,
    finite_part,
    flat,
    is_real_valued,
    widened,
)
from .rounding import unit_roundoff

NOISE_FACTOR = 4
SPREAD_FACTOR = 8
_MOST_ROUNDOFFS = 2**13
_MOST_ROUNDOFFS_OF_EQUAL_TERMS = 2**17
# bfloat16 errs eight times as much as float16. These put the limit between the two.
_TIGHT_SHARE, _TIGHT_NOISE_FACTOR, _FEWEST_FOR_TIGHT = 0.25, 2.5, 256
_BULK_SAMPLE = 1 << 20
_LEAST_CORRELATION = 0.3
_OUTSIDE_BULK = 1e-3
_KERNELBENCH = {"fp32": 1e-4, "fp16": 1e-2, "bf16": 1e-2}


def summation_roundoffs(terms: float, equal_terms: bool = False) -> float:
    """The error, in units of roundoff, allowed for fast functions and any order of summation."""
    usual = min(256 + 4 * math.sqrt(terms), _MOST_ROUNDOFFS)
    return max(usual, min(terms / 2, _MOST_ROUNDOFFS_OF_EQUAL_TERMS)) if equal_terms else usual


def relative_bound(dtype: torch.dtype, roundoffs: float) -> float:
    if not (dtype.is_floating_point or dtype.is_complex):
        return 0.0
    accumulator = min(unit_roundoff(dtype), unit_roundoff(torch.float32))
    return max(2 * unit_roundoff(dtype), roundoffs * accumulator)


def _underflow(dtype: torch.dtype) -> float:
    """Kernels may flush float32's subnormals. Those of float16 are ordinary values."""
    info = torch.finfo(dtype)
    return float(info.tiny if info.tiny < 1e-30 else 2 * info.tiny * info.eps)


@dataclass(frozen=True)
class Mismatch:
    summary: str  # follows the name of the output
    detail: str = ""
    share: float = 1.0  # of the elements that are wrong


@dataclass(frozen=True)
class Noise:
    """How far sound runs of the reference lie from each other, as relative errors."""

    bulk: float = 0.0  # the 99.9th percentile, which leaves out the rare flip of a comparison
    rms: float = 0.0

    def join(self, other: "Noise") -> "Noise":
        return Noise(max(self.bulk, other.bulk), max(self.rms, other.rms))


def _errors(actual: Tensor, expected: Tensor) -> Iterator[tuple[slice, Tensor, Tensor]]:
    """Chunks of |actual - expected| and |expected|. A NaN or infinity only matches its like."""
    for number, (got, wanted) in enumerate(zip(chunks(actual), chunks(expected), strict=True)):
        if is_real_valued(expected):
            wanted = widened(wanted)
            got = got.to(wanted.dtype)
            same = (got == wanted) | (got.isnan() & wanted.isnan())
            error = (got - wanted).abs_().nan_to_num_(math.inf, math.inf).masked_fill_(same, 0)
        else:
            error = (got.long() - wanted.long()).double().abs_()
        start = number * CHUNK_ELEMENTS
        yield slice(start, start + error.numel()), error, widened(wanted).abs().nan_to_num_(0, 0)


class _Outliers:
    """Counts the elements beyond their bounds, and keeps the worst."""

    def __init__(self) -> None:
        self._count = 0
        self._worst = (-1.0, 0, 0.0)

    def add(self, span: slice, error: Tensor, allowed: Tensor) -> None:
        beyond = error > allowed
        if count := int(beyond.count_nonzero()):
            self._count += count
            excess = torch.where(beyond, error / allowed, -1)
            index = int(excess.argmax())
            if float(excess[index]) > self._worst[0]:
                self._worst = (float(excess[index]), span.start + index, float(allowed[index]))

    def mismatch(self, actual: Tensor, expected: Tensor) -> Mismatch | None:
        if not self._count:
            return None
        _, position, allowed = self._worst
        got, wanted = (show(flat(tensor)[position]) for tensor in (actual, expected))
        total = flat(expected).numel()
        return Mismatch(
            f"{element_name(expected, position)} is {got} where the reference has {wanted}",
            f"{self._count:,} of {total:,} elements are out of bounds; this one may be off by "
            f"{allowed:.2g}.",
            self._count / total,
        )


def show(element: Tensor) -> str:
    value = element.item()
    return f"{value:.9g}" if isinstance(value, float) else str(value)


@dataclass(frozen=True)
class FixedBound:
    """|actual - expected| <= atol + rtol * |expected|, as the user or the problem asks."""

    atol: float
    rtol: float
    takes_larger: bool = False  # of the two terms, in place of their sum
    matched_ratio: float = 1.0
    error_cap: float | None = None

    @classmethod
    def chosen(
        cls, tolerance: str, precision: str, atol: float | None, rtol: float | None
    ) -> "FixedBound | None":
        if tolerance != "kernelbench" and atol is None and rtol is None:
            return None
        default = _KERNELBENCH[precision] if tolerance == "kernelbench" else 0.0
        return cls(default if atol is None else atol, default if rtol is None else rtol)

    def __str__(self) -> str:
        text = f"{self.atol:g} {'or' if self.takes_larger else '+'} {self.rtol:g} × |expected|"
        if self.matched_ratio < 1:
            text += f" in {100 * self.matched_ratio:g}% of the elements"
        return text if self.error_cap is None else f"{text}, and {self.error_cap:g} in all"

    def check(self, actual: Tensor, expected: Tensor, growth: float = 1.0) -> Mismatch | None:
        """`growth` scales the absolute limits."""
        outliers, beyond_cap = _Outliers(), _Outliers()
        # No matched ratio excuses a NaN or an infinity.
        cap = torch.finfo(torch.float32).max if self.error_cap is None else self.error_cap * growth
        for span, error, magnitude in _errors(actual, expected):
            relative, atol = magnitude.mul_(self.rtol), self.atol * growth
            allowed = relative.clamp_(min=atol) if self.takes_larger else relative.add_(atol)
            outliers.add(span, error, allowed)
            if self.matched_ratio < 1 or self.error_cap is not None:
                beyond_cap.add(span, error, error.new_full((1,), cap).expand_as(error))
        mismatch = outliers.mismatch(actual, expected)
        if mismatch and 1 - mismatch.share < self.matched_ratio:
            return mismatch
        if (capped := beyond_cap.mismatch(actual, expected)) and self.error_cap is None:
            return Mismatch(capped.summary, "No share of the elements may be so.", capped.share)
        return capped


def largest_errors(actual: Tensor, expected: Tensor, least: float) -> tuple[float, float]:
    """The absolute and the relative one, of those that are finite. No divisor is below `least`."""
    absolute = relative = 0.0
    for _, error, magnitude in _errors(actual, expected):
        absolute = max(absolute, float(error.nan_to_num_(0, 0).max()))
        relative = max(
            relative, float(error.div_(magnitude.clamp_(min=least)).nan_to_num_(0, 0).max())
        )
    return absolute, relative


class Bound:
    """The derived bound of one expected tensor. Observing the reference only ever widens it."""

    def __init__(
        self, expected: Tensor, relative: float, scale: float, of_product: bool = False
    ) -> None:
        """`of_product`: it comes from a matrix product or a convolution of ordinary values."""
        is_half = expected.dtype == torch.float16
        self._is_tight = of_product and is_half and expected.numel() >= _FEWEST_FOR_TIGHT
        self.expected, self.relative, self.scale = expected, relative, scale
        self.noise = Noise()
        self.observations: list[Noise] = []
        self._is_real = is_real_valued(expected)
        self._floor = _underflow(expected.dtype) if self._is_real else 0.0
        # The furthest that each element has moved, in two bytes with the range of float32.
        self._spread: Tensor | None = None

    def width(self, noise: Noise | None = None) -> float:
        return self.relative + NOISE_FACTOR * (noise or self.noise).bulk if self._is_real else 0.0

    def _relative_error(self, error: Tensor, magnitude: Tensor) -> Tensor:
        beyond_floor = (error - self._floor).clamp_(min=0)
        return beyond_floor.div_(magnitude + max(self.scale, self._floor)).nan_to_num_(1.0, 1.0)

    def distance(self, other: Tensor) -> float:
        """The root mean square of the relative errors."""
        errors = _errors(other, self.expected)
        norms = [_norm(self._relative_error(error, magnitude)) for _, error, magnitude in errors]
        return math.hypot(*norms) / math.sqrt(max(flat(self.expected).numel(), 1))

    def observe(self, other: Tensor, by_element: bool = True) -> None:
        """Takes in the result of another sound run of the reference."""
        count = flat(self.expected).numel()
        if not count:
            return
        if by_element and self._spread is None:
            self._spread = torch.zeros(count, dtype=torch.bfloat16, device=self.expected.device)
        step = count // _BULK_SAMPLE | 1
        samples, norms = [], []
        for span, error, magnitude in _errors(other, self.expected):
            if self._spread is not None:
                self._spread[span] = torch.maximum(self._spread[span], error.bfloat16())
            relative = self._relative_error(error, magnitude)
            norms.append(_norm(relative))
            samples.append(relative[::step].clone())
        sample = torch.cat(samples)
        bulk = sample.topk(int(sample.numel() * _OUTSIDE_BULK) + 1, sorted=False).values.min()
        self.observations.append(Noise(float(bulk), math.hypot(*norms) / math.sqrt(count)))
        self.noise = self.noise.join(self.observations[-1])

    def check(self, actual: Tensor, noise: Noise | None = None) -> Mismatch | None:
        """Judges each element, and then all together. `noise` stands in for the observed."""
        noise = noise or self.noise
        outliers, norms = _Outliers(), []
        for span, error, magnitude in _errors(actual, self.expected):
            allowed = (magnitude + self.scale).mul_(self.width(noise)).add_(self._floor)
            if self._spread is not None:
                allowed.add_(self._spread[span], alpha=SPREAD_FACTOR if self._is_real else 1)
            outliers.add(span, error, allowed)
            norms.append(_norm(self._relative_error(error, magnitude)))
        if mismatch := outliers.mismatch(actual, self.expected):
            return mismatch
        rms = math.hypot(*norms) / math.sqrt(max(flat(self.expected).numel(), 1))
        limit = self.relative + NOISE_FACTOR * noise.rms
        if self._is_tight:
            limit = _TIGHT_SHARE * self.relative + _TIGHT_NOISE_FACTOR * noise.rms
        if rms <= limit or not self._is_real:
            return None
        worst = FixedBound(limit * self.scale, limit).check(actual, self.expected)
        detail = f"The root mean square of the relative errors is {rms:.2g}, above {limit:.2g}."
        return Mismatch(worst.summary, detail, worst.share) if worst else None


def _norm(vector: Tensor) -> float:
    return float(torch.linalg.vector_norm(vector, dtype=torch.float64))


def errs_alike(actual: Tensor, emulated: Tensor, expected: Tensor) -> bool:
    """Whether two results differ from the expected one in the same pattern, beyond chance."""
    if not is_real_valued(expected) or not expected.numel():
        return False
    got, model, wanted = (
        finite_part(flat(tensor)[:_BULK_SAMPLE]).double() for tensor in (actual, emulated, expected)
    )
    # A wrong factor looks like the bias of truncation, so only what is left beside one counts.
    direction = wanted / (_norm(wanted) or 1)
    ours, theirs = (e - e.dot(direction) * direction for e in (got - wanted, model - wanted))
    least = max(_LEAST_CORRELATION, 4 / math.sqrt(wanted.numel()))
    return float(ours.dot(theirs)) > least * _norm(ours) * _norm(theirs)
