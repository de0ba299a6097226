"""Input cases. Each has a name, from which it can be made again."""

import itertools
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

from ..common.device import is_out_of_memory, seed_everything
from ..common.errors import UsageError
from ..common.tensors import TensorSlot, element_name, is_dense
from ..problems.loading import to_device
from ..problems.problem import OWN_WORKLOAD, Workload
from . import edges
from .code import ReferenceCode
from .dynamic import Dimension, resized, size_combinations
from .weight_variation import WeightVariation

T = TypeVar("T")

_GOLDEN = 0.6180339887
_MOST_CHANGED_INPUTS = 3
_MOST_DRAWS = 8
# Random streams of their own, so that masks and weights are not functions of the inputs.
_CALL_SEEDS = 0x5EED0000
_WEIGHT_SEEDS = 0x3E160000


@dataclass
class Case:
    name: str
    description: str
    seed: int
    tensors: list[Tensor]
    skeleton: list[Any]
    weights: dict[str, Tensor] = field(default_factory=dict)
    is_edge: bool = False
    has_equal_terms: bool = False

    @property
    def call_seed(self) -> int:
        return self.seed + _CALL_SEEDS


class CaseFactory:
    def __init__(self, code: ReferenceCode, variation: WeightVariation | None) -> None:
        self._code, self._variation = code, variation
        self._problem, self._terms = code.problem, code.problem.terms
        self._seed = code.options.seed
        self._generates_on_device = code.device.is_gpu
        self.signs_allowed = True
        self.dimensions = [Dimension.parse(text) for text in code.options.dynamic]

    def make(self, name: str) -> Case:
        if name in edges.EDGES:
            return self._edge(name)
        makers: dict[str, Callable[[int], Case]] = {
            "seed": self._seeded,
            "rescaled": self._rescaled,
            "one-changed": self._one_changed,
            "given": self._given,
        }
        if (match := re.fullmatch(r"([a-z-]+)-(\d+)", name)) and match[1] in makers:
            return makers[match[1]](int(match[2]))
        for sizes in size_combinations(self.dimensions):
            if _size_name(sizes) == name:
                return self._sized(sizes)
        raise UsageError(
            f"--replay {name}: there is no such input. Inputs are seed-N, rescaled-N, "
            f"{', '.join(edges.EDGES)}, one-changed-N, given-N and, with --dynamic, size-NAME=N"
        )

    def size_names(self) -> list[str]:
        return list(dict.fromkeys(map(_size_name, size_combinations(self.dimensions))))

    def edge_names(self, usual: Case) -> list[str]:
        variable = edges.variable_inputs(usual.tensors)
        changed = [f"one-changed-{index}" for index in variable[:_MOST_CHANGED_INPUTS]]
        given = [f"given-{index}" for index in range(len(self._given_lists()))]
        return [*(edges.EDGES if variable else ()), *changed, *given]

    def _generate(self, what: str, generate: Callable[[], T], seed: int) -> T:
        """Calls one of the problem's functions, on the device if it can work there."""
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

    def _arguments(self, seed: int, workload: Workload = OWN_WORKLOAD) -> list[Any]:
        return self._generate(self._terms.inputs, lambda: self._problem.inputs(workload), seed)

    def _case(self, name: str, description: str, seed: int, arguments: list[Any]) -> Case:
        tensors: list[Tensor] = []
        kept = self._problem.held_tensors()

        def take(given: Tensor) -> TensorSlot:
            if given.layout != torch.strided:
                raise UsageError(f"the reference's inputs must be dense, not {given.layout}")
            tensor = to_device(given, self._code.device, self._code.options)
            # Edges are made in place, so an input must own its memory.
            shared = any(torch._C._is_alias_of(tensor, other) for other in (*tensors, *kept))
            tensors.append(tensor.clone() if shared or not is_dense(tensor) else tensor)
            return TensorSlot(len(tensors) - 1)

        case = Case(name, description, seed, tensors, tree_map_only(Tensor, take, arguments))
        if self._variation:
            case.weights = self._variation.draw(self._code.device.generator(seed + _WEIGHT_SEEDS))
        return case

    def _seeded(self, seed: int) -> Case:
        description = f"{self._terms.inputs} under seed {seed}"
        return self._case(f"seed-{seed}", description, seed, self._arguments(seed))

    def _derived(self, name: str, change: str, seed: int) -> Case:
        case = self._seeded(seed)
        case.name, case.description = name, f"{case.description}, {change}"
        return case

    def _rescaled(self, seed: int) -> Case:
        factor = 0.5 + seed * _GOLDEN % 1  # Successive seeds lie far apart.
        case = self._derived(f"rescaled-{seed}", f"times {factor:.3f}", seed)
        for index in edges.variable_inputs(case.tensors):
            case.tensors[index].mul_(factor)
        return case

    def _edge(self, name: str) -> Case:
        edge = edges.EDGES[name]
        case = self._derived(name, f"made {edge.description}", self._seed)
        edges.apply_edge(edge, case.tensors, self.signs_allowed)
        case.is_edge, case.has_equal_terms = True, edge.has_equal_terms
        return case

    def _one_changed(self, index: int) -> Case:
        case = self._derived(f"one-changed-{index}", "with", self._seed)
        if index not in edges.variable_inputs(case.tensors):
            raise UsageError(f"--replay {case.name}: input {index} is not one that edges change")
        position = edges.change_one_element(case.tensors[index], self._seed)
        element = element_name(case.tensors[index], position)
        case.description += f" input {index}{element} changed since the call before"
        case.is_edge = True
        return case

    def _given_lists(self) -> list[list[Any]]:
        return self._generate(self._terms.edge_inputs, self._problem.edge_inputs, self._seed)

    def _given(self, index: int) -> Case:
        given = self._given_lists()
        if index >= len(given):
            raise UsageError(f"--replay given-{index}: the reference gives {len(given)} edges")
        description = f"{self._terms.edge_inputs}[{index}] under seed {self._seed}"
        return self._case(f"given-{index}", description, self._seed, given[index])

    def _sized(self, sizes: dict[Dimension, int]) -> Case:
        draws = (self._arguments(seed, _workload(sizes)) for seed in itertools.count(self._seed))
        arguments = next(draws)
        for dimension, size in sizes.items():
            for name, axis in dimension.axes:
                position = self._position(dimension, name, axis, arguments)
                first = arguments[position]
                more = min((size - 1) // first.shape[axis], _MOST_DRAWS)
                others = [draw[position] for draw in itertools.islice(draws, more)]
                pieces = [first, *(other for other in others if other.shape == first.shape)]
                arguments[position] = resized(pieces, axis, size)
        name = _size_name(sizes)
        at = name.removeprefix("size-")
        description = f"{self._terms.inputs} under seed {self._seed}, at {at}"
        return self._case(name, description, self._seed, arguments)

    def _position(self, dimension: Dimension, name: str, axis: int, arguments: list[Any]) -> int:
        formal = self._problem.input_names()
        position = int(name) if name.isdigit() else [*formal, name].index(name)
        known = name.isdigit() or name in formal
        if not known or position >= len(arguments) or not torch.is_tensor(arguments[position]):
            raise UsageError(f"--dynamic {dimension.label}: the reference has no tensor {name}")
        if not -arguments[position].dim() <= axis < arguments[position].dim():
            raise UsageError(f"--dynamic {dimension.label}: input {name} has no dimension {axis}")
        return position

    def validate_dimensions(self, usual: Case) -> None:
        shapes = [tensor.shape for tensor in usual.tensors]
        for dimension in self.dimensions:
            label = dimension.label
            if dimension.axes:
                self._sized({dimension: dimension.low})
                continue
            current = self._problem.size(label)
            if current is None:
                raise UsageError(f"--dynamic {label}: the reference has no integer of that name")
            other = {dimension: dimension.low if dimension.low != current else dimension.high}
            arguments = self._code.constructor_arguments_for(_workload(other))
            if repr(arguments) != repr(self._code.constructor_arguments):
                raise UsageError(f"--dynamic {label}: the model is constructed with that size")
            same = [tensor.shape for tensor in self._sized(other).tensors] == shapes
            if same and other[dimension] != current:
                raise UsageError(
                    f"--dynamic {label}: {self._terms.inputs} does not read it; "
                    "name the axes, as INPUT.DIM"
                )


def _workload(sizes: dict[Dimension, int]) -> Workload:
    return {dimension.label: size for dimension, size in sizes.items() if not dimension.axes}


def _size_name(sizes: dict[Dimension, int]) -> str:
    return "size-" + "+".join(f"{dimension.label}={size}" for dimension, size in sizes.items())
