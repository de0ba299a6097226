"""Seeing, and changing, each PyTorch operator that some code runs."""

import functools
from types import SimpleNamespace
from typing import Any

from torch import Tensor
from torch._C._dynamo import eval_frame
from torch._ops import HigherOrderOperator
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

# They only choose which of their functions run, and how often.
_CONTROL_FLOW = frozenset({"cond", "while_loop", "scan", "map_impl"})


class _WholeOperator:
    """A higher-order operator, such as flex_attention, with the attributes of an ATen one."""

    is_view = False
    _schema = SimpleNamespace(is_mutable=False, arguments=())

    def __init__(self, operator: HigherOrderOperator) -> None:
        self.overloadpacket = operator

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.overloadpacket(*args, **kwargs)


class OperatorMode(TorchDispatchMode):
    """Hands each operator to `intercept`."""

    supports_higher_order_operators = True

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # PyTorch's way imports Dynamo, which takes seconds. Ours is below.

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


# Higher-order operators run under Dynamo, which must not trace these modes or what they call.
_SKIP = eval_frame._FrameAction.SKIP
eval_frame.set_code_exec_strategy(
    OperatorMode.__torch_dispatch__.__code__, eval_frame._FrameExecStrategy(_SKIP, _SKIP)
)


def name_of(operator: Any) -> str:
    """The name that an operator shares with its in-place form."""
    return str(operator.overloadpacket.__name__).removesuffix("_")


def tensors_in(value: Any) -> list[Tensor]:
    return [leaf for leaf in tree_leaves(value) if isinstance(leaf, Tensor)]


def takes_only_shape(name: str) -> bool:
    """Whether an operator leaves the values of its operand unread."""
    return name.endswith("_like") or name.startswith("new_")
