"""`--backward`: a call that returns gradients too. The judge and both workers make it alike."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from .outputs import WithGradients, leaves
from .tensors import fill_slots
from .weights import named_weights

_GRADIENT = "the gradient of "


def gradient_path(name: str) -> str:
    return _GRADIENT + name


def is_gradient(path: str) -> bool:
    return path.startswith(_GRADIENT)


@dataclass(frozen=True)
class Upstream:
    """The gradient that flows into one output."""

    path: str
    from_end: int  # the output's position, which is all that a flat function keeps
    slot: int


@dataclass(frozen=True)
class Weight:
    name: str  # empty where the model has none that stands for the reference's
    shape: tuple[int, ...]
    dtype: torch.dtype


@dataclass(frozen=True)
class BackwardPass:
    """The keys are the paths of the gradients."""

    upstream: list[Upstream]
    slots: dict[str, int]
    weights: dict[str, Weight]
    # Inputs that the reference writes. Autograd lets nobody write a leaf.
    copied: list[int]
    is_flat: bool = False


def recorded_call(
    function: Callable[..., Any],
    model: Any,
    skeleton: list[Any],
    tensors: list[Tensor],
    plan: BackwardPass,
) -> tuple[Any, dict[str, Tensor]]:
    """The forward pass, and the tensors whose gradients are wanted. Gradients must be enabled."""
    given = [tensor.detach() for tensor in tensors]
    wanted = {path: given[slot].requires_grad_() for path, slot in plan.slots.items()}
    live = named_weights(model) if plan.weights else {}
    for path, weight in plan.weights.items():
        if weight.name in live and live[weight.name].requires_grad:
            wanted[path] = live[weight.name]
    for slot in plan.copied:
        given[slot] = given[slot].clone()
    return function(*fill_slots(skeleton, given)), wanted


def gradients_of(
    flows: list[tuple[Tensor, Tensor]], wanted: dict[str, Tensor]
) -> dict[str, Tensor]:
    """Takes each output with its upstream gradient. What no gradient reaches is left out."""
    if not flows or not wanted:
        return {}
    outputs, upstream = zip(*flows, strict=True)
    # On the caller's thread, which is the one that is timed.
    with torch.autograd.set_multithreading_enabled(False):
        found = torch.autograd.grad(outputs, list(wanted.values()), upstream, allow_unused=True)
    return {
        path: each if each.layout == torch.strided else each.to_dense()
        for path, each in zip(wanted, found, strict=True)
        if each is not None
    }


def call_with_backward(
    function: Callable[..., Any],
    model: Any,
    skeleton: list[Any],
    tensors: list[Tensor],
    plan: BackwardPass,
) -> WithGradients:
    """A gradient that the model does not give is zeros, which may well be right."""
    with torch.enable_grad():
        result, wanted = recorded_call(function, model, skeleton, tensors, plan)
        returned = list(leaves(result))
        by_key: dict[str | int, Any] = dict(returned)
        by_key |= {len(returned) - n: value for n, (_, value) in enumerate(returned)}
        flows = []
        for each in plan.upstream:
            output, gradient = (
                by_key.get(each.from_end if plan.is_flat else each.path),
                tensors[each.slot],
            )
            # An output of another size is for the judge to report.
            if (
                isinstance(output, Tensor)
                and output.requires_grad
                and output.numel() == gradient.numel()
            ):
                flows.append((output, gradient.view(output.shape)))
        found = gradients_of(flows, wanted)
    gradients = {
        path: found[path] if path in found else torch.zeros_like(tensors[slot])
        for path, slot in plan.slots.items()
    }
    device = tensors[-1].device
    for path, weight in plan.weights.items():
        gradients[path] = (
            found[path].reshape(weight.shape)
            if path in found
            else torch.zeros(weight.shape, dtype=weight.dtype, device=device)
        )
    return WithGradients(result, gradients)
