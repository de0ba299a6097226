"""Giving a model other weights while its constructor runs, before it can pack or fold them.

A *source* is a parameter or buffer that a constructor registers, and does not compute from another
source. It gets its new values as late as possible, so after every initialiser: just before its
first read, or else when the constructor ends.
"""

import contextlib
import weakref
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from torch.nn.modules import module as modules
from torch.overrides import TorchFunctionMode

from ..common.operator_mode import OperatorMode, name_of, takes_only_shape, tensors_in
from ..common.tensors import is_plain
from ..common.weights import NewValues, WeightSource, initial_level

_OVERWRITING = frozenset({"copy", "fill", "zero", "uniform", "normal"})
# These hand a tensor's memory to code that runs no operator.
_EXPORTING = frozenset({"numpy", "tolist", "data_ptr", "contiguous", "__array__", "__dlpack__"})
_is_alias = torch._C._is_alias_of


@dataclass
class _Registered:
    tensor: Tensor
    is_trainable: bool
    owners: list[tuple[torch.nn.Module, str]] = field(default_factory=list)
    is_settled: bool = False
    level: float | None = None


class _Exports(TorchFunctionMode):
    def __init__(self, sources: "WeightSources") -> None:
        super().__init__()
        self._sources = sources

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if getattr(function, "__name__", "") in _EXPORTING and is_plain(args[0]):
            with torch._C._DisableTorchDispatch():
                self._sources.note_read(args[0])
        return function(*args, **(kwargs or {}))


class WeightSources(OperatorMode):
    """`changes` are by the number of the source. A run without any finds those numbers."""

    def __init__(self, changes: dict[int, NewValues]) -> None:
        super().__init__()
        self._changes = changes
        self._registered: list[_Registered] = []
        self._derived: weakref.WeakSet[torch.UntypedStorage] = weakref.WeakSet()

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        with (
            modules.register_module_parameter_registration_hook(self._register),
            modules.register_module_buffer_registration_hook(self._register),
            _Exports(self),
            self,
        ):
            yield
        for number in range(len(self._registered)):
            self._settle(number)

    def found(self, model: Any) -> list[WeightSource]:
        """The sources whose initial values hide whether they are used."""
        named = model.named_modules() if isinstance(model, torch.nn.Module) else ()
        prefixes = {id(module): f"{name}." if name else "" for name, module in named}
        return [
            WeightSource(
                number,
                [
                    prefixes[id(owner)] + name
                    for owner, name in each.owners
                    if id(owner) in prefixes
                ],
                each.owners[0][1],
                list(each.tensor.shape),
                each.level,
                each.is_trainable,
            )
            for number, each in enumerate(self._registered)
            if each.level is not None
        ]

    def _register(self, module: torch.nn.Module, name: str, tensor: Tensor | None) -> None:
        if tensor is None or not is_plain(tensor) or not tensor.is_floating_point():
            return
        with torch._C.DisableTorchFunction():
            same = [
                n for n in self._over(tensor) if self._registered[n].tensor.shape == tensor.shape
            ]
        if not same:
            self._registered.append(_Registered(tensor, tensor.requires_grad))
        self._registered[same[0] if same else -1].owners.append((module, name))

    def _over(self, tensor: Tensor) -> list[int]:
        # Looked up each time, since assigning to `.data` runs no operator.
        return [n for n, each in enumerate(self._registered) if _is_alias(each.tensor, tensor)]

    def note_read(self, tensor: Tensor) -> bool:
        """Returns whether the values come from a source."""
        numbers = self._over(tensor)
        for number in numbers:
            self._settle(number)
        is_source = any(self._registered[number].level is not None for number in numbers)
        return is_source or tensor.untyped_storage() in self._derived

    def _settle(self, number: int) -> None:
        entry = self._registered[number]
        if entry.is_settled:
            return
        entry.is_settled = True
        if entry.tensor.untyped_storage() in self._derived:
            return
        entry.level = initial_level(entry.tensor)
        if entry.level is not None and number in self._changes:
            entry.tensor.data.copy_(self._changes[number].draw(entry.tensor.shape))
            self._derived.add(entry.tensor.untyped_storage())

    def intercept(self, operator: Any, args: list[Any], kwargs: dict[str, Any]) -> Any:
        name = name_of(operator)
        if operator.is_view or takes_only_shape(name):
            return operator(*args, **kwargs)
        with torch._C.DisableTorchFunction():
            operands = [tensor for tensor in tensors_in((args, kwargs)) if is_plain(tensor)]
            target = operands.pop(0) if operator._schema.is_mutable and operands else None
            from_sources = [tensor for tensor in operands if self.note_read(tensor)]
            if target is not None and name in _OVERWRITING:
                for number in self._over(target):
                    self._registered[number].level = None
            elif target is not None and from_sources:
                self.note_read(target)
            result = operator(*args, **kwargs)
            if from_sources:
                self._derived.update(t.untyped_storage() for t in tensors_in(result) if is_plain(t))
        return result
