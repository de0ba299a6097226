"""The least time that a card allows for a call: from the bytes it must move, and its products."""

import contextlib
import sys
from collections import Counter
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from ..common.operator_mode import OperatorMode, name_of, takes_only_shape, tensors_in
from ..common.outputs import leaves
from ..common.result import SpeedOfLight
from ..common.tensors import byte_count, is_plain
from ..common.weights import named_weights
from ..numerics.narrow_floats import is_fp4
from ..numerics.peak_rates import Arithmetic, Card
from .cases import Case
from .model import ReferenceModel

# These read no more of their first operand than they return.
_GATHERING = frozenset({"index", "index_select", "gather", "embedding", "take"})
# These change a part of their first operand, or all of it, without reading it.
_OVERWRITING = frozenset({"copy", "fill", "zero", "index_put", "index_copy", "scatter"})
_PRODUCT_WORDS = ("mm", "conv", "attention")
_BY_BITS = {4: Arithmetic.FOUR_BIT, 8: Arithmetic.EIGHT_BIT, 16: Arithmetic.SIXTEEN_BIT}


@dataclass(frozen=True)
class Work:
    moved_bytes: int
    operations: dict[int, float]  # of products, by the bits of their operands

    def speed_of_light(self, card: Card, admits_tf32: bool) -> SpeedOfLight | None:
        if not card.bytes_a_second:
            return None
        seconds = 0.0
        for bits, operations in self.operations.items():
            wide = Arithmetic.TF32 if admits_tf32 and bits == 32 else Arithmetic.PLAIN
            if rate := card.operations_a_second(_BY_BITS.get(bits, wide)):
                seconds += operations / rate
        return SpeedOfLight(
            self.moved_bytes,
            sum(self.operations.values()),
            1e6 * self.moved_bytes / card.bytes_a_second,
            1e6 * seconds,
        )


def _bits_of(tensor: Tensor) -> int:
    return 4 if is_fp4(tensor) else 8 * tensor.itemsize


def _own_bytes(tensor: Tensor) -> int:
    """Each element once, where the tensor repeats them."""
    repeats = [size for size, step in zip(tensor.shape, tensor.stride(), strict=True) if not step]
    return byte_count([tensor]) // max(torch.Size(repeats).numel(), 1)


def _is_causal(operator: Any, args: list[Any], kwargs: dict[str, Any]) -> bool:
    names = (formal.name for formal in operator._schema.arguments)
    return bool((dict(zip(names, args, strict=False)) | kwargs).get("is_causal"))


def _counter_of(operator: Any) -> Any:
    """The counters take half a second to import. A problem that adds its own has done that."""
    may_be_product = any(word in name_of(operator) for word in _PRODUCT_WORDS)
    if not may_be_product and not sys.modules.get("torch.utils.flop_counter"):
        return None
    from torch.utils.flop_counter import flop_registry

    return flop_registry.get(operator.overloadpacket)


class _WorkMeter(OperatorMode):
    """Temporaries are free, since a fused kernel need not store them."""

    def __init__(self, given: list[Tensor]) -> None:
        super().__init__()
        self._sizes = {self._key(t): t.untyped_storage().nbytes() for t in given if is_plain(t)}
        self._parts: dict[int, dict[object, int]] = {}
        # A reference that widens its operands first does not make a kernel do so.
        floats = [t for t in given if t.is_floating_point() and t.dim() > 1]
        self._narrowest = min(map(_bits_of, floats), default=64)
        self.operations: Counter[int] = Counter()

    @staticmethod
    def _key(tensor: Tensor) -> int:
        return int(tensor.untyped_storage().data_ptr())

    def is_given(self, tensor: Tensor) -> bool:
        return is_plain(tensor) and self._key(tensor) in self._sizes

    @property
    def read_bytes(self) -> int:
        return sum(min(sum(parts.values()), self._sizes[key]) for key, parts in self._parts.items())

    def intercept(self, operator: Any, args: list[Any], kwargs: dict[str, Any]) -> Any:
        result, name = operator(*args, **kwargs), name_of(operator)
        if operator.is_view or takes_only_shape(name):
            return result
        operands = tensors_in((args, {key: v for key, v in kwargs.items() if key != "out"}))
        for position, operand in enumerate(operands):
            if not self.is_given(operand) or (not position and name in _OVERWRITING):
                continue
            parts = self._parts.setdefault(self._key(operand), {})
            if not position and name in _GATHERING:
                parts[len(parts)] = byte_count(tensors_in(result))
            else:
                parts[operand.storage_offset(), _own_bytes(operand)] = _own_bytes(operand)
        # PyTorch's counters refuse some shapes. The least time holds without those products.
        with contextlib.suppress(AssertionError, TypeError, ValueError):
            if count := _counter_of(operator):
                operations = count(*args, **kwargs, out_val=result)
                bits = min(self._narrowest, *map(_bits_of, operands[:2]))
                self.operations[bits] += operations // (1 + _is_causal(operator, args, kwargs))
        return result


def measure_work(reference: ReferenceModel, case: Case) -> Work:
    """Spoils the case."""
    inputs = [tensor for index, tensor in enumerate(case.tensors) if index not in case.buffers]
    # Those that the call will have: a stateful model's buffers are copies, and go uncounted.
    meter = _WorkMeter([*inputs, *named_weights(reference.model).values()])
    with reference.forward(case, mode=meter, in_place=True) as (result, _):
        results = [tensor for _, tensor in leaves(result) if is_plain(tensor)]
        results += [case.tensors[i] for i in case.buffers if i in reference.written_inputs]
        written = {t.data_ptr(): _own_bytes(t) for t in results if not meter.is_given(t)}
    return Work(meter.read_bytes + sum(written.values()), dict(meter.operations))
