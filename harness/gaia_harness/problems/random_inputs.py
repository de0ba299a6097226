"""The inputs that a definition's workload calls `random`.

SOL-ExecBench shapes them by their names, and its tolerances are made for those values.
"""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from .definitions import TensorSpec

_FP4_STEPS = (0.25, 0.75, 1.25, 1.75, 2.5, 3.5, 5.0)
_NORM = r"norm_{0}|.*norm\d*_{0}"
_BINARY_WORDS = ("binary", "{0, 1}", "0 or 1", "1.0 for valid", "0.0 for masked")


def plain_random(shape: list[int], dtype: torch.dtype) -> Tensor:
    if dtype == torch.bool:
        return torch.randint(0, 2, shape, dtype=dtype)
    if not dtype.is_floating_point:
        limits = torch.iinfo(dtype)
        return torch.randint(max(limits.min, -1024), min(limits.max + 1, 1024), shape, dtype=dtype)
    if dtype.itemsize > 1:
        return torch.randn(shape, dtype=dtype)
    values = torch.randn(shape, dtype=torch.float32)
    if "float4" not in str(dtype):
        return values.clamp_(-2, 2).to(dtype)
    codes = torch.bucketize(values.abs(), torch.tensor(_FP4_STEPS)) + 8 * (values < 0)
    return (codes[..., ::2] + 16 * codes[..., 1::2]).byte().view(dtype)


def _within(low: float, high: float) -> Callable[[list[int]], Tensor]:
    # The clamp changes no value. It tells the edges that the range is meant.
    return lambda shape: torch.empty(shape).uniform_(low, high).clamp_(low, high)


def _causal_mask(shape: list[int], dtype: torch.dtype) -> Tensor:
    return torch.full(shape, torch.finfo(dtype).min, dtype=dtype).triu_(1)


def _angles(shape: list[int]) -> Tensor:
    return torch.randn(shape).clamp_(-math.pi, math.pi)


@dataclass(frozen=True)
class _Role:
    names: str  # a pattern for the whole name
    draw: Callable[[list[int]], Tensor]


_NORM_ROLES = (_Role(_NORM.format("weight"), torch.ones), _Role(_NORM.format("bias"), torch.zeros))
_ROLES = (
    _Role("(x|text|aspect_ratio|drop|attention)_mask", lambda shape: torch.randint(0, 2, shape)),
    _Role("cos|cos_cached|rope_cos", lambda shape: _angles(shape).cos()),
    _Role("sin|sin_cached|rope_sin", lambda shape: _angles(shape).sin()),
    _Role(r"(.*_)?(r?std|var|variance)\d*", lambda shape: torch.randn(shape).abs() + 0.1),
    _Role("A_cumsum", lambda shape: _within(-0.1, 0)(shape).cumsum(-1)),
    _Role("A_log", _within(-5, -1)),
    _Role("A", _within(-1, -0.001)),
    _Role("g", _within(-5, 0)),
    _Role("(attn|attention|routing)_weights", lambda shape: torch.randn(shape).softmax(-1)),
)
_MATRIX = re.compile(r"(weight|.*_(weights?|projs?|weight_matrix))\d*")


def _is_shaped_by_name(tensor: TensorSpec) -> bool:
    return tensor.dtype.is_floating_point and tensor.dtype.itemsize > 1 and tensor.shape is not None


def is_constant_norm_weight(tensor: TensorSpec) -> bool:
    return _is_shaped_by_name(tensor) and any(
        re.fullmatch(r.names, tensor.name) for r in _NORM_ROLES
    )


def random_by_name(tensor: TensorSpec, shape: list[int]) -> Tensor:
    name, dtype, words = tensor.name, tensor.dtype, tensor.description.lower()
    if not _is_shaped_by_name(tensor):
        return plain_random(shape, dtype)
    is_causal = name in ("attention_mask", "causal_mask") or (
        "attention mask" in words and "causal" in words
    )
    if is_causal and len(shape) > 1 and shape[-1] == shape[-2]:
        return _causal_mask(shape, dtype)
    if name.endswith("_mask") and any(word in words for word in _BINARY_WORDS):
        return torch.randint(0, 2, shape).to(dtype)
    for role in (*_NORM_ROLES, *_ROLES):
        if re.fullmatch(role.names, name):
            return role.draw(shape).to(dtype)
    if "softmax" in words and "output" in words:
        return torch.randn(shape).softmax(-1).to(dtype)
    values = plain_random(shape, dtype)
    return (
        values.div_(math.sqrt(shape[-1])) if len(shape) > 1 and _MATRIX.fullmatch(name) else values
    )
