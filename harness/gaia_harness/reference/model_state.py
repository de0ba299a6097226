"""Putting a model's state aside and back, for runs that must leave no mark on it.

This works on the model's own objects. A deep copy would not do: closures in a copied model still
point at the original's layers.
"""

import contextlib
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor

Convert = Callable[[Tensor], Tensor]


class Bindings:
    """What every attribute, container and tensor of a model refers to at one moment."""

    def __init__(self, model: Any) -> None:
        self._containers: dict[int, tuple[Any, Any]] = {}
        self._tensors: dict[int, tuple[Tensor, Tensor]] = {}
        self._visit(vars(model))

    def _visit(self, value: Any) -> None:
        if isinstance(value, Tensor):
            self._tensors[id(value)] = (value, value.data)
        elif isinstance(value, torch.nn.Module):
            self._visit(vars(value))
        elif isinstance(value, tuple | list | deque | dict) and id(value) not in self._containers:
            items = list(value.items() if isinstance(value, dict) else value)
            self._containers[id(value)] = (value, items)
            for item in value.values() if isinstance(value, dict) else items:
                self._visit(item)

    def restore(self, convert: Convert | None = None) -> None:
        """Goes back to that moment. `convert` gives the tensors other memory to work on."""
        for container, items in self._containers.values():
            if not isinstance(container, tuple):
                container.clear()
                (container.update if isinstance(container, dict) else container.extend)(items)
        for tensor, data in self._tensors.values():
            tensor.data = data
            if convert:
                tensor.data = convert(tensor)


def copy_state(tensor: Tensor) -> Tensor:
    """Copies what a forward pass may write, which parameters are not."""
    return tensor.data if isinstance(tensor, torch.nn.Parameter) else tensor.data.clone()


@contextlib.contextmanager
def borrowed(model: Any, convert: Convert = copy_state) -> Iterator[None]:
    bindings = Bindings(model)
    try:
        bindings.restore(convert)
        yield
    finally:
        bindings.restore()
