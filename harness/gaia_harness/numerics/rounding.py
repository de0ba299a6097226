"""Runs of the reference that show how much rounding can move its result.

One is in float64. The others round differently at every step, as another sound kernel would.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_map

from ..common.operator_mode import OperatorMode, name_of, tensors_in
from ..common.tensors import bits, chunks, is_dense, is_real_valued, largest_magnitude
from .operators import CUDNN_PRODUCTS, MATRIX_PRODUCTS, SELECTIONS, is_attention

TF32_ROUNDOFF = 2.0**-11
_TF32_MASK = -(1 << 13)
_LARGEST_COUNT = 2.0**16
# Beyond this a float32 has no fraction left, and its exponential no meaning.
_LARGEST_EXPONENT = 2.0**23
_WIDER = {
    **dict.fromkeys((torch.float16, torch.bfloat16, torch.float32), torch.float64),
    torch.complex64: torch.complex128,
}
# Their results are copies of their operands, the same in any kernel.
_EXACT = SELECTIONS | frozenset(
    {"amax", "amin", "aminmax", "maximum", "minimum", "clamp", "clamp_min", "clamp_max", "relu"}
    | {"hardtanh", "threshold", "abs", "neg", "where", "masked_fill", "masked_select", "clone"}
    | {"copy", "cat", "stack", "gather", "scatter", "index", "index_select", "index_put", "flip"}
    | {"roll", "repeat", "tril", "triu", "embedding", "constant_pad_nd", "im2col", "fill", "full"}
    | {"full_like", "scalar_tensor", "lift_fresh", "set", "resize", "rand", "randn", "uniform"}
)
# Usually written with a subtraction from 1, which leaves an absolute error near zero.
_CANCELLING = frozenset({"tanh", "erf", "elu", "celu", "softplus", "expm1", "log1p", "sin", "sinh"})
_EXPONENTIATING = frozenset({"_softmax", "_log_softmax", "_safe_softmax", "logsumexp"})


def unit_roundoff(dtype: torch.dtype) -> float:
    return float(torch.finfo(dtype).eps) / 2


def to_float64(value: Any) -> Any:
    if isinstance(value, Tensor):
        return value.to(_WIDER.get(value.dtype, value.dtype))
    return _WIDER.get(value, value) if isinstance(value, torch.dtype) else value


class InFloat64(OperatorMode):
    """Keeps a model in float64 even where it names a narrower type."""

    def intercept(self, operator: Any, args: list[Any], kwargs: dict[str, Any]) -> Any:
        if operator is torch.ops.aten.view.dtype:
            raise NotImplementedError("it reinterprets the bits of a tensor")
        if operator.is_view or operator._schema.is_mutable:
            return operator(*args, **kwargs)
        if name_of(operator) in ("_softmax", "_log_softmax"):
            args[2] = False  # half_to_float
        result = operator(*tree_map(to_float64, args), **tree_map(to_float64, kwargs))
        return tree_map(to_float64, result)


@dataclass(frozen=True)
class Tf32:
    """Where TF32 is admitted."""

    cudnn: bool = False
    matmul: bool = False

    def factors(self, name: str) -> range:
        """The positions of the operands that an operator may narrow."""
        if self.cudnn and name in CUDNN_PRODUCTS:
            return range(3 if name == "convolution_backward" else 2)
        if self.matmul and name in MATRIX_PRODUCTS:
            return range(MATRIX_PRODUCTS[name], MATRIX_PRODUCTS[name] + 2)
        return range(3 if self.matmul and is_attention(name) else 0)


TF32_EVERYWHERE = Tf32(cudnn=True, matmul=True)


class InTf32(OperatorMode):
    """Narrows the operands of every product as tensor cores do, and changes nothing else."""

    def __init__(self, truncates: bool) -> None:
        super().__init__()
        self._half_step = 0 if truncates else -_TF32_MASK // 2

    def intercept(self, operator: Any, args: list[Any], kwargs: dict[str, Any]) -> Any:
        for position in TF32_EVERYWHERE.factors(name_of(operator)):
            operand = args[position]
            if isinstance(operand, Tensor) and operand.dtype == torch.float32:
                args[position] = ((bits(operand) + self._half_step) & _TF32_MASK).view(
                    torch.float32
                )
        return operator(*args, **kwargs)


class Jitter(OperatorMode):
    """Moves each inexact result by about `roundoffs` units of roundoff."""

    def __init__(
        self, roundoffs: float, tf32: Tf32, truncates: bool, generator: torch.Generator
    ) -> None:
        super().__init__()
        self._roundoffs, self._tf32, self._truncates = roundoffs, tf32, truncates
        self._generator = generator
        self.lost_all_precision = False

    def shaken_copy(self, tensor: Tensor) -> Tensor:
        copy = tensor.clone()
        self._shake(copy)
        return copy

    def intercept(self, operator: Any, args: list[Any], kwargs: dict[str, Any]) -> Any:
        name = name_of(operator)
        self._watch_exponents(name, args)
        for position in self._tf32.factors(name):
            if isinstance(args[position], Tensor) and args[position].dtype == torch.float32:
                args[position] = self._narrowed(args[position])
        result = operator(*args, **kwargs)
        if operator.is_view or name in _EXACT or "empty" in name:
            return result
        results = tensors_in(result)[: None if name.endswith("_backward") else 1]
        if name == "_to_copy" and results[0].dtype == args[0].dtype:
            return result
        operands = [] if operator._schema.is_mutable else tensors_in(args)
        for tensor in results:
            if not any(torch._C._is_alias_of(tensor, operand) for operand in operands):
                self._shake(tensor, absolute=name in _CANCELLING)
        return result

    def _watch_exponents(self, name: str, args: list[Any]) -> None:
        if name in _EXPONENTIATING:
            # Masks are large and negative, and harmless.
            largest = float(args[0].max()) if args[0].numel() else 0.0
        elif is_attention(name):
            query, key = (largest_magnitude(operand.contiguous()) for operand in args[:2])
            largest = query * key
        else:
            return
        self.lost_all_precision |= largest > _LARGEST_EXPONENT

    def _narrowed(self, operand: Tensor) -> Tensor:
        """Tensor cores round to TF32 under cuDNN, and truncate under `tl.dot`."""
        copy = operand.clone()
        for chunk in chunks(copy):
            if not self._truncates:
                chunk.mul_(self._noise(chunk, TF32_ROUNDOFF / 2).add_(1))
            else:
                bits(chunk).bitwise_and_(_TF32_MASK)
        return copy

    def _noise(self, like: Tensor, size: float) -> Tensor:
        dtype = like.dtype if like.itemsize >= 4 else torch.float32
        return torch.empty_like(like, dtype=dtype).normal_(0, size, generator=self._generator)

    def _shake(self, tensor: Tensor, absolute: bool = False) -> None:
        if not is_real_valued(tensor) or tensor.itemsize < 2 or tensor.layout != torch.strided:
            return
        if tensor.device.type != self._generator.device.type or not is_dense(tensor):
            return
        for chunk in chunks(tensor):
            roundoff = unit_roundoff(chunk.dtype)
            # Kernels for 16-bit types compute in float32, and round once.
            size = roundoff * (self._roundoffs if chunk.itemsize >= 4 else 0.5)
            magnitude = chunk.abs()
            change = self._noise(chunk, size).mul_(magnitude)
            if absolute:
                change += self._noise(chunk, min(roundoff, unit_roundoff(torch.float32)))
            # Masks, counts and positions are exact in any kernel, and are compared exactly.
            exact = (chunk == chunk.round()) & (magnitude <= _LARGEST_COUNT) & (not absolute)
            chunk.add_(change.masked_fill_(exact | magnitude.isinf(), 0))
