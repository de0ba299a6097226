"""Indices from top-k, sort, argmax and their kind, judged by the values that they select."""

import math
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from ..common.operator_mode import OperatorMode, name_of, tensors_in
from .operators import SELECTIONS

_KEEP_ELEMENTS = frozenset({"clone", "_unsafe_view", "flip", "index_select", "index"})


@dataclass(frozen=True)
class Selection:
    """Indices that point along the middle axis of `source`, which has three."""

    source: Tensor
    picks: int  # the indices that the operator gives for each row of the source
    distinct: bool
    # For each element of the tracked tensor, its position among the operator's indices.
    positions: Tensor

    def rows(self) -> tuple[Tensor, Tensor]:
        inner = self.source.shape[2]
        positions = self.positions.reshape(-1)
        return positions // (self.picks * inner), positions % inner

    def in_range(self, indices: Tensor) -> Tensor:
        return (indices >= 0) & (indices < self.source.shape[1])

    def values(self, indices: Tensor) -> Tensor:
        outer, inner = self.rows()
        return self.source[outer, indices.reshape(-1).long(), inner]

    def repeats(self, indices: Tensor) -> Tensor:
        """Marks the indices that pick an element which their row has already picked."""
        outer, inner = self.rows()
        _, length, width = self.source.shape
        keys, order = ((outer * width + inner) * length + indices.reshape(-1)).sort(stable=True)
        marks = torch.zeros_like(keys, dtype=torch.bool)
        marks[order[1:]] = keys[1:] == keys[:-1]
        return marks


def _argument(operator: Any, args: list[Any], kwargs: dict[str, Any], name: str) -> Any:
    for position, formal in enumerate(operator._schema.arguments):
        if formal.name == name:
            given = args[position] if position < len(args) else None
            return kwargs.get(name, formal.default_value) if given is None else given
    return None


def _as_rows(operator: Any, args: list[Any], kwargs: dict[str, Any]) -> Tensor:
    source, name = args[0], name_of(operator)
    if "pool" in name:
        return source.reshape(-1, math.prod(source.shape[-3 if "3d" in name else -2 :]), 1)
    axis = _argument(operator, args, kwargs, "dim")
    if axis is None or not source.dim():
        return source.reshape(1, -1, 1)
    axis %= source.dim()
    return source.reshape(math.prod(source.shape[:axis]), source.shape[axis], -1)


class SelectionTracker(OperatorMode):
    """Follows indices from the operator that makes them, through views and copies."""

    def __init__(self) -> None:
        super().__init__()
        self._tracked: dict[int, tuple[Tensor, Selection]] = {}

    def selection_of(self, tensor: Tensor) -> Selection | None:
        entry = self._tracked.get(id(tensor))
        return entry[1] if entry else None

    def intercept(self, operator: Any, args: list[Any], kwargs: dict[str, Any]) -> Any:
        result = operator(*args, **kwargs)
        name = name_of(operator)
        origin = self.selection_of(args[0]) if args else None
        if origin and operator._schema.is_mutable:
            del self._tracked[id(args[0])]
        elif origin and name == "_to_copy":
            self._follow(result, origin, origin.positions)
        elif origin and (operator.is_view or name in _KEEP_ELEMENTS):
            moved = operator(origin.positions, *args[1:], **kwargs)
            for tensor, positions in zip(tensors_in(result), tensors_in(moved), strict=True):
                self._follow(tensor, origin, positions)
        elif name in SELECTIONS and args[0].numel():
            results = tensors_in(result)
            if len(results) == 2 or name.startswith("arg"):
                self._begin(name, _as_rows(operator, args, kwargs), results[-1])
        return result

    def _begin(self, name: str, source: Tensor, indices: Tensor) -> None:
        positions = torch.empty_like(indices)
        positions.copy_(torch.arange(indices.numel(), device=indices.device).view(indices.shape))
        picks = indices.numel() // (source.shape[0] * source.shape[2])
        selection = Selection(source, picks, name in ("topk", "sort"), positions)
        self._tracked[id(indices)] = (indices, selection)

    def _follow(self, tensor: Tensor, origin: Selection, positions: Tensor) -> None:
        selection = Selection(origin.source, origin.picks, origin.distinct, positions)
        self._tracked[id(tensor)] = (tensor, selection)
