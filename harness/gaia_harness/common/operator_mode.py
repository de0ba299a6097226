"""Seeing, and changing, each PyTorch operator that some code runs."""

import contextlib
import functools
import sys
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor
from torch._ops import HigherOrderOperator
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

# They only choose which of their functions run, and how often.
_CONTROL_FLOW = frozenset({"cond", "while_loop", "scan", "map_impl"})


class _WholeOperator:
    """A higher-order operator, such as flex_attention, with the attributes of an ATen one."""

    namespace = "higher_order"
    is_view = False
    _schema = SimpleNamespace(is_mutable=False, arguments=())

    def __init__(self, operator: HigherOrderOperator) -> None:
        self.overloadpacket = operator

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.overloadpacket(*args, **kwargs)


class OperatorMode(TorchDispatchMode):
    """Hands each operator to `intercept`."""

    supports_higher_order_operators = True

    def __init__(self) -> None:
        super().__init__()
        self._stances: list[contextlib.ExitStack] = []

    def __enter__(self) -> Any:
        self._stances.append(contextlib.ExitStack())
        if "torch._dynamo" in sys.modules:
            # Compiled code would hide its operators, and flex_attention compiles unasked.
            self._stances[-1].enter_context(torch.compiler.set_stance("force_eager"))
        return super().__enter__()

    def __exit__(self, *exception: Any) -> None:
        super().__exit__(*exception)
        self._stances.pop().close()

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # Nothing is compiled under these modes, and Dynamo takes seconds to import.

    def __torch_dispatch__(
        self, operator: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if isinstance(operator, HigherOrderOperator):
            if operator.name() in _CONTROL_FLOW:
                args = [functools.partial(self._within, a) if callable(a) else a for a in args]
                return operator(*args, **(kwargs or {}))
            operator = _WholeOperator(operator)
        return self.intercept(operator, list(args), dict(kwargs or {}))

    def _within(self, function: Any, *args: Any) -> Any:
        with self:
            return function(*args)

    def intercept(self, operator: Any, args: list[Any], kwargs: dict[str, Any]) -> Any:
        raise NotImplementedError


def name_of(operator: Any) -> str:
    """The name that an operator shares with its in-place form."""
    return str(operator.overloadpacket.__name__).removesuffix("_")


def tensors_in(value: Any) -> list[Tensor]:
    return [leaf for leaf in tree_leaves(value) if isinstance(leaf, Tensor)]


def takes_only_shape(name: str) -> bool:
    """Whether an operator leaves the values of its operand unread."""
    return name.endswith("_like") or name.startswith("new_")
