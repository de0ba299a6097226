"""Which values an input can take, read from the operators that the problem makes it with."""

import enum
import weakref
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from ...common.operator_mode import OperatorMode, name_of, takes_only_shape, tensors_in
from ...common.tensors import is_plain


class Domain(enum.IntEnum):
    """Of a floating-point input. Each allows fewer edges than the one before."""

    FREE = 0
    ONE_SIGN = 1  # of any size, as after abs
    BOUNDED = 2  # as after sigmoid or exp
    NORMALISED = 3  # Its elements depend on each other, as after softmax.


_DOMAIN_AFTER = {
    **dict.fromkeys(("abs", "relu", "sqrt"), Domain.ONE_SIGN),
    **dict.fromkeys(("sigmoid", "tanh", "exp", "exp2", "rsqrt"), Domain.BOUNDED),
    **dict.fromkeys(("softplus", "log_sigmoid_forward"), Domain.BOUNDED),
    **dict.fromkeys(("clamp", "clamp_min", "clamp_max", "exponential"), Domain.BOUNDED),
    **dict.fromkeys(("sin", "cos"), Domain.NORMALISED),  # tables of rotations
    **dict.fromkeys(("_softmax", "_log_softmax", "_safe_softmax"), Domain.NORMALISED),
}
_COPYING = frozenset({"_to_copy", "clone", "_unsafe_view"})
_SCALE_FREE = _COPYING | {"mul", "div", "neg", "cat", "stack", "triu", "tril", "abs", "sqrt", "pow"}
_ELEMENTWISE = _COPYING | {"add", "sub", "rsub", "mul", "gt", "ge", "lt", "le", "eq", "ne"}
_INDEPENDENT = frozenset({"randint", "randint_like", "random", "rand", "randn", "bernoulli"})


@dataclass
class _Draw:
    """Elements that were drawn independently of each other."""

    is_coupled: bool = False  # Something else was made from them, and must stay consistent.


@dataclass(frozen=True)
class _History:
    domain: Domain = Domain.FREE
    has_free_part: bool = False
    draw: _Draw | None = None
    ends: tuple[int, int] | None = None
    is_unwritten: bool = False


@dataclass(frozen=True)
class Origin:
    """What is known of one input."""

    domain: Domain = Domain.FREE
    is_independent: bool = False  # Any element may change, whatever the others hold.
    ends: tuple[int, int] | None = None  # of the integers that could be drawn
    is_unwritten: bool = False  # as torch.empty leaves it


def _own_domain(name: str, args: list[Any]) -> Domain:
    if name == "pow" and isinstance(args[1], int | float) and args[1] % 2 == 0:
        return Domain.ONE_SIGN
    if name == "div" and all(isinstance(arg, Tensor) for arg in args[:2]):
        steps = zip(args[1].shape, args[1].stride(), strict=True)
        is_per_row = any(size == 1 or stride == 0 for size, stride in steps)
        if is_per_row and args[1].numel() > 1:
            return Domain.NORMALISED
    return _DOMAIN_AFTER.get(name, Domain.FREE)


def _ends(name: str, args: list[Any]) -> tuple[int, int] | None:
    limits = [arg for arg in args if type(arg) is int]
    if name not in ("randint", "randint_like", "random") or not limits:
        return None
    return limits[0] if len(limits) > 1 else 0, limits[-1] - 1


class OriginTracker(OperatorMode):
    def __init__(self) -> None:
        super().__init__()
        self._histories: weakref.WeakKeyDictionary[torch.UntypedStorage, _History]
        self._histories = weakref.WeakKeyDictionary()

    def _history(self, tensor: Tensor) -> _History:
        known = self._histories.get(tensor.untyped_storage()) if is_plain(tensor) else None
        return known or _History()

    def intercept(self, operator: Any, args: list[Any], kwargs: dict[str, Any]) -> Any:
        result = operator(*args, **kwargs)
        name, results = name_of(operator), tensors_in(result)
        operands = [] if takes_only_shape(name) else tensors_in((args, kwargs))
        sizes = [tensor.numel() for tensor in (*operands, *results)]
        keeps_size = len(operands) == len(results) == 1 and sizes[0] == sizes[1]
        if operator.is_view and keeps_size:
            return result
        pasts = [self._history(operand) for operand in operands]
        draw, ends = None, None
        if name in _INDEPENDENT:
            draw, ends = _Draw(), _ends(name, args)
        elif name in _ELEMENTWISE and keeps_size:
            draw, ends = pasts[0].draw, pasts[0].ends if name in _COPYING else None
        else:
            for past in pasts:
                if past.draw:
                    past.draw.is_coupled = True
        if not operator.is_view:
            domain, has_free_part = self._domain(name, args, operands, pasts)
            is_unwritten = "empty" in name or (name in _COPYING and pasts[0].is_unwritten)
            for tensor in filter(is_plain, results):
                self._histories[tensor.untyped_storage()] = _History(
                    domain, has_free_part, draw, ends, is_unwritten
                )
        return result

    @staticmethod
    def _domain(
        name: str, args: list[Any], operands: list[Tensor], pasts: list[_History]
    ) -> tuple[Domain, bool]:
        inherited = max((past.domain for past in pasts), default=Domain.FREE)
        if inherited and name not in _SCALE_FREE:
            inherited = max(inherited, Domain.BOUNDED)
        if own := _own_domain(name, args):
            return max(own, inherited), False
        return inherited, any(
            past.has_free_part
            or (not past.domain and operand.is_floating_point() and operand.dim())
            for operand, past in zip(operands, pasts, strict=True)
        )

    def origins(self, inputs: list[Tensor]) -> list[Origin]:
        pasts = [self._history(tensor) for tensor in inputs]
        origins = []
        for tensor, past in zip(inputs, pasts, strict=True):
            # As in randn() * rand().exp(), where only a factor was confined.
            is_freed = past.domain and past.has_free_part and _has_both_signs(tensor)
            is_alone = sum(other.draw is past.draw for other in pasts) == 1
            is_independent = past.draw is not None and not past.draw.is_coupled and is_alone
            domain = Domain.FREE if is_freed else past.domain
            origins.append(Origin(domain, is_independent, past.ends, past.is_unwritten))
        return origins


def _has_both_signs(tensor: Tensor) -> bool:
    if tensor.is_complex() or tensor.itemsize < 2:
        return True
    return bool((tensor < 0).any() and (tensor > 0).any())
