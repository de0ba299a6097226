"""Calling a problem's own generator of inputs.

Most cases begin as the usual inputs, and a generator may take seconds: it may fill a tensor row by
row, factorise a matrix, or work on the host. So the same draw twice running is made once.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map_only

from ...common.device import Device, is_out_of_memory, seed_everything
from ...common.errors import UsageError
from ...common.operator_mode import tensors_in
from ...common.tensors import TensorSlot, byte_count, is_dense
from ...problems.loading import to_device
from ...problems.problem import OWN_SIZES, Sizes
from ...problems.workloads import Workload
from ..code import ReferenceCode
from .domains import Origin, OriginTracker

T = TypeVar("T")

_KEPT_SHARE = 1 / 64  # of the device's memory
# A call may change any other argument, such as a cache of the problem's own class.
_IMMUTABLE = (TensorSlot, int, float, complex, str, type(None), torch.dtype, torch.device)


@dataclass(frozen=True)
class Draw:
    """One call's arguments. Each tensor is dense, on the device, and owns its memory."""

    tensors: list[Tensor]
    skeleton: list[Any]
    marked: list[int]  # the tensors that the problem gave `requires_grad`

    def copy(self) -> "Draw":
        return replace(self, tensors=[tensor.clone() for tensor in self.tensors])


class LatestDraw:
    """One serves all of a judge's workloads, so what it holds does not grow with their number."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._kept: dict[tuple[Drawer, int], Draw] = {}

    @functools.cached_property
    def most_bytes(self) -> int:
        return int(_KEPT_SHARE * self._device.memory()[1])

    def forget(self) -> None:
        self._kept.clear()

    def get(self, drawer: "Drawer", seed: int) -> Draw:
        if (drawer, seed) not in self._kept:
            draw = drawer.take(drawer.arguments(seed))
            is_immutable = all(isinstance(leaf, _IMMUTABLE) for leaf in tree_leaves(draw.skeleton))
            if not is_immutable or byte_count(draw.tensors) > self.most_bytes:
                return draw
            self._kept[drawer, seed] = draw
        return self._kept[drawer, seed].copy()


class Drawer:
    """Of one workload."""

    def __init__(self, code: ReferenceCode, workload: Workload, latest: LatestDraw) -> None:
        self._code, self._workload, self._latest = code, workload, latest
        self._problem, self._seed = code.problem, code.options.seed
        self._generates_on_device = code.device.is_gpu

    def draw(self, seed: int) -> Draw:
        return self._latest.get(self, seed)

    def arguments(self, seed: int, sizes: Sizes = OWN_SIZES) -> list[Any]:
        draw = functools.partial(self._problem.inputs, self._workload, seed, sizes)
        return self._generate(self._problem.terms.inputs, draw, seed)

    def given_edges(self) -> list[list[Any]]:
        draw = functools.partial(self._problem.edge_inputs, self._workload)
        return self._generate(self._problem.terms.edge_inputs, draw, self._seed)

    @functools.cached_property
    def origins(self) -> list[Origin]:
        def trace() -> list[Origin]:
            with OriginTracker() as tracker:
                arguments = self._problem.inputs(self._workload, self._seed, OWN_SIZES)
            return tracker.origins(tensors_in(arguments))

        return self._generate(self._problem.terms.inputs, trace, self._seed)

    def take(self, arguments: list[Any]) -> Draw:
        tensors: list[Tensor] = []
        marked: list[int] = []
        held = self._problem.held_tensors()

        def slot_for(given: Tensor) -> TensorSlot:
            if given.layout != torch.strided:
                raise UsageError(f"the reference's inputs must be dense, not {given.layout}")
            if given.requires_grad:
                marked.append(len(tensors))
            tensor = to_device(given, self._code.device, self._code.options)
            # Edges are made in place, so an input must own its memory.
            shared = any(torch._C._is_alias_of(tensor, other) for other in (*tensors, *held))
            tensors.append(tensor.clone() if shared or not is_dense(tensor) else tensor)
            return TensorSlot(len(tensors) - 1)

        return Draw(tensors, tree_map_only(Tensor, slot_for, arguments), marked)

    def _generate(self, what: str, generate: Callable[[], T], seed: int) -> T:
        """Calls one of the problem's functions, on the device if it can work there."""
        # It may set globals that the reference reads, and these must fit the draw that is kept.
        self._latest.forget()
        with self._code.running(what), torch.no_grad():
            if self._generates_on_device:
                try:
                    seed_everything(seed)
                    with torch.device("cuda"):
                        return generate()
                except Exception as error:
                    if is_out_of_memory(error):
                        raise
                    self._generates_on_device = False  # It needs NumPy, or a CPU generator.
            seed_everything(seed)
            return generate()
