"""Which gradients `--backward` asks for, and the random ones that flow into the outputs."""

from dataclasses import replace

import torch
from torch import Tensor

from ..common.backward import (
    BackwardPass,
    Upstream,
    Weight,
    gradient_path,
    gradients_of,
    recorded_call,
)
from ..common.device import seed_everything
from ..common.errors import UsageError
from ..common.outputs import leaves
from ..common.tensors import is_real_valued
from .cases import Case
from .edges import holds_labels
from .model import ReferenceModel, input_path
from .model_state import borrowed

_UPSTREAM_SEEDS = 0x6AD00000

_Form = tuple[torch.Size, torch.dtype]


def _differentiable_inputs(case: Case) -> list[int]:
    """Those that the problem marks, or else all that hold more than masks, labels and results."""
    return case.marked or [
        index
        for index, tensor in enumerate(case.tensors)
        if is_real_valued(tensor) and tensor.itemsize > 1
        if index not in case.buffers and not holds_labels(tensor)
    ]


class BackwardPlanner:
    """Asks for each gradient that the reference gives on the usual input."""

    def __init__(self, reference: ReferenceModel, usual: Case) -> None:
        self._reference = reference
        self._forms: dict[tuple[torch.Size, ...], dict[str, _Form]] = {}
        slots = {gradient_path(input_path(i)): i for i in _differentiable_inputs(usual)}
        weights = {
            gradient_path(name): Weight(name, tuple(weight.shape), weight.dtype)
            for name, weight in reference.model.named_parameters()
        }
        copied = [index for index in reference.written_inputs if index in slots.values()]
        plan = BackwardPass([], slots, weights, copied)
        self._positions, reached = self._probe(usual, plan)
        if not reached:
            raise UsageError(
                f"--backward: no gradient flows from the outputs of {reference.code.path} to an "
                "input or a parameter. Is it under torch.no_grad()?"
            )
        self._plan = replace(
            plan,
            slots={path: slot for path, slot in slots.items() if path in reached},
            weights={path: weight for path, weight in weights.items() if path in reached},
        )

    def _probe(self, case: Case, plan: BackwardPass) -> tuple[dict[str, int], set[str]]:
        """The differentiable outputs, with their positions from the end, and what they reach."""
        reference, model = self._reference, self._reference.model
        tensors = [
            t.clone() if i in reference.written_inputs else t for i, t in enumerate(case.tensors)
        ]
        with reference.code.running("the backward pass"), borrowed(model), torch.enable_grad():
            seed_everything(case.call_seed)
            result, wanted = recorded_call(model, model, case.skeleton, tensors, plan)
            returned = list(leaves(result))
            outputs = {p: t for p, t in returned if isinstance(t, Tensor) and t.requires_grad}
            reached = gradients_of([(t, torch.ones_like(t)) for t in outputs.values()], wanted)
        positions = {p: len(returned) - n for n, (p, _) in enumerate(returned) if p in outputs}
        return positions, set(reached)

    def add_to(self, case: Case) -> None:
        device, upstream = self._reference.device, []
        generator = device.generator(case.seed + _UPSTREAM_SEEDS)
        for path, (shape, dtype) in self._output_forms(case).items():
            upstream.append(Upstream(path, self._positions[path], len(case.tensors)))
            case.tensors.append(
                torch.randn(shape, dtype=dtype, device=device.kind, generator=generator)
            )
        case.backward = replace(self._plan, upstream=upstream)

    def _output_forms(self, case: Case) -> dict[str, _Form]:
        shapes = tuple(tensor.shape for tensor in case.tensors)
        if shapes not in self._forms:
            with borrowed(self._reference.model):
                copies = replace(case, tensors=[tensor.clone() for tensor in case.tensors])
                outputs = self._reference.run(copies).tensors
            self._forms[shapes] = {p: (outputs[p].shape, outputs[p].dtype) for p in self._positions}
        return self._forms[shapes]
