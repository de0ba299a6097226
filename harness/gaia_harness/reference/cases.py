"""Input cases. Each has a name, from which it can be made again."""

import functools
import itertools
import math
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from ..common.backward import BackwardPass
from ..common.errors import UsageError
from ..common.tensors import element_name, fill_bytes
from ..numerics.narrow_floats import decode, editable, is_fp4, is_narrow
from ..problems.problem import Sizes
from . import edges
from .code import ReferenceCode
from .inputs.domains import Domain, Origin
from .inputs.drawing import Draw, Drawer
from .inputs.dynamic import Dimension, resized, size_combinations
from .inputs.integer_edges import IntegerRange, integer_range
from .trained import TRAINED_CASE
from .weight_variation import WeightVariation

# What an output buffer holds before a call. As a float it is NaN.
BUFFER_POISON = 0xFF

_GOLDEN = 0.6180339887
_MOST_CHANGED_INPUTS = 3
_MOST_DRAWS = 8
_FEWEST_FOR_SPIKES = 256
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
    is_extreme: bool = False  # Its values are far beyond the usual size.
    buffers: list[int] = field(default_factory=list)  # the tensors that only receive results
    marked: list[int] = field(default_factory=list)  # those that the problem gave `requires_grad`
    backward: BackwardPass | None = None

    @property
    def upstream(self) -> list[int]:
        """The last tensors, which are gradients and no arguments."""
        return [each.slot for each in self.backward.upstream] if self.backward else []

    @property
    def spared(self) -> list[int]:
        """The tensors that no edge changes."""
        return self.buffers + self.upstream

    @property
    def call_seed(self) -> int:
        return self.seed + _CALL_SEEDS


class CaseFactory:
    def __init__(
        self, code: ReferenceCode, drawer: Drawer, variation: WeightVariation | None
    ) -> None:
        self._code, self._drawer, self._variation = code, drawer, variation
        self.buffers: list[int] = []
        self.add_backward: Callable[[Case], None] | None = None
        self._problem, self._terms = code.problem, code.problem.terms
        self._seed = code.options.seed
        self.signs_allowed = True
        self.longest_sum = 1
        self.dimensions = [Dimension.parse(text) for text in code.options.dynamic]

    def make(self, name: str) -> Case:
        if name in edges.EDGES:
            return self._edge(name)
        if name == TRAINED_CASE:
            case = self._derived(name, "with weights as training might leave them", self._seed)
            case.is_edge = True
            return case
        makers: dict[str, Callable[[int], Case]] = {
            "seed": self._seeded,
            "rescaled": self._rescaled,
            "one-changed": self._one_changed,
            "given": self._given,
            "spike": functools.partial(self._spiked, "spike"),
            "small-spike": functools.partial(self._spiked, "small-spike"),
            "lowest": functools.partial(self._at_end, "lowest"),
            "highest": functools.partial(self._at_end, "highest"),
        }
        if (match := re.fullmatch(r"([a-z-]+)-(\d+)", name)) and match[1] in makers:
            return makers[match[1]](int(match[2]))
        for sizes in size_combinations(self.dimensions):
            if _size_name(sizes) == name:
                return self._sized(sizes)
        raise UsageError(
            f"--replay {name}: there is no such input. Inputs are seed-N, rescaled-N, "
            f"{', '.join(edges.EDGES)}, one-changed-N, spike-N, small-spike-N, lowest-N, "
            f"highest-N, given-N, {TRAINED_CASE} and, with --dynamic, size-NAME=N"
        )

    def size_names(self) -> list[str]:
        return list(dict.fromkeys(map(_size_name, size_combinations(self.dimensions))))

    def edge_names(
        self, usual: Case, with_spikes: bool, with_equal_indices: bool, twins: list[int]
    ) -> list[str]:
        """No edge changes one of the `twins` alone, as they would then disagree."""
        tensors, domains = usual.tensors, self._domains(usual)
        variable = edges.variable_inputs(tensors, usual.spared)
        widest = min((domains[index] for index in variable), default=None)
        names = [n for n, e in edges.EDGES.items() if widest is not None and widest <= e.domain]
        changed = [index for index in variable if domains[index] < Domain.NORMALISED]
        names += [f"one-changed-{index}" for index in changed[:_MOST_CHANGED_INPUTS]]
        for index in self._spiked_inputs(usual)[:_MOST_CHANGED_INPUTS] if with_spikes else ():
            names.append(f"spike-{index}")
            if tensors[index].dtype == torch.float16:
                names.append(f"small-spike-{index}")
        for index, integers in list(self._integer_ranges(usual).items())[:_MOST_CHANGED_INPUTS]:
            ends = integers.ends if with_equal_indices or integers.kind == "repeated" else ()
            names += [f"{family}-{index}" for family in (*ends, "one-changed")]
        names = [name for name in names if name.rpartition("-")[2] not in map(str, twins)]
        return names + [f"given-{index}" for index in range(len(self._drawer.given_edges()))]

    def origins_of(self, case: Case) -> list[Origin]:
        origins = self._drawer.origins + [Origin()] * len(case.upstream)
        return origins if len(origins) == len(case.tensors) else [Origin()] * len(case.tensors)

    def _domains(self, case: Case) -> list[Domain]:
        has_packed = any(is_fp4(t) or t.dtype == torch.uint8 for t in case.tensors)

        def is_block_scale(tensor: Tensor) -> bool:
            """Tensor cores take the fp8 scales of fp4 values to have no sign."""
            is_fp8 = is_narrow(tensor) and not is_fp4(tensor)
            return has_packed and is_fp8 and not (decode(tensor) < 0).any()

        return [
            max(origin.domain, Domain.BOUNDED) if is_block_scale(tensor) else origin.domain
            for tensor, origin in zip(case.tensors, self.origins_of(case), strict=True)
        ]

    def _spiked_inputs(self, case: Case) -> list[int]:
        domains = self._domains(case)
        return [
            index
            for index in edges.variable_inputs(case.tensors, case.spared)
            if domains[index] < Domain.BOUNDED and case.tensors[index].numel() >= _FEWEST_FOR_SPIKES
        ]

    def _integer_ranges(self, case: Case) -> dict[int, IntegerRange]:
        tensors, ranges = case.tensors, {}
        for index, origin in enumerate(self.origins_of(case)):
            others = tensors[:index] + tensors[index + 1 :]
            if index not in case.buffers and (
                found := integer_range(tensors[index], origin, others)
            ):
                ranges[index] = found
        return ranges

    def _case(self, name: str, description: str, seed: int, draw: Draw) -> Case:
        tensors = draw.tensors
        case = Case(name, description, seed, tensors, draw.skeleton, marked=draw.marked)
        # A given edge may have other arguments than the usual call.
        case.buffers = [index for index in self.buffers if index < len(tensors)]
        for index in case.buffers:
            fill_bytes(tensors[index], BUFFER_POISON)
        if self._variation:
            case.weights = self._variation.draw(self._code.device.generator(seed + _WEIGHT_SEEDS))
        if self.add_backward:
            self.add_backward(case)
        return case

    def _seeded(self, seed: int) -> Case:
        description = f"{self._terms.inputs} under seed {seed}"
        return self._case(f"seed-{seed}", description, seed, self._drawer.draw(seed))

    def _derived(self, name: str, change: str, seed: int) -> Case:
        case = self._seeded(seed)
        case.name, case.description = name, f"{case.description}, {change}"
        return case

    def _rescaled(self, seed: int) -> Case:
        factor = 0.5 + seed * _GOLDEN % 1  # Successive seeds lie far apart.
        case = self._seeded(seed)
        variable, domains = edges.variable_inputs(case.tensors, case.spared), self._domains(case)
        scalable = [index for index in variable if domains[index] < Domain.BOUNDED]
        if not scalable:
            factor /= 1.5  # Probabilities must not pass 1.
        for index in scalable or variable:
            with editable(case.tensors[index]) as values:
                values.mul_(factor)
        case.name, case.description = f"rescaled-{seed}", f"{case.description}, times {factor:.3f}"
        return case

    def _edge(self, name: str) -> Case:
        edge = edges.EDGES[name]
        case = self._derived(name, f"made {edge.description}", self._seed)
        edges.apply_edge(edge, case.tensors, self.signs_allowed, self._domains(case), case.spared)
        case.is_edge, case.has_equal_terms = True, edge.has_equal_terms
        case.is_extreme = edge.takes_signs
        return case

    def _edge_of_input(self, family: str, index: int) -> Case:
        case = self._derived(f"{family}-{index}", f"with input {index}", self._seed)
        case.is_edge = True
        return case

    def _one_changed(self, index: int) -> Case:
        case = self._edge_of_input("one-changed", index)
        if index in edges.variable_inputs(case.tensors, case.spared):
            domain = self._domains(case)[index]
            with editable(case.tensors[index]) as values:
                element = element_name(values, edges.change_one_element(values, self._seed, domain))
        elif integers := self._integer_ranges(case).get(index):
            tensor = case.tensors[index]
            element = element_name(tensor, integers.change_one(tensor, self._seed))
        else:
            raise _unchanged(case, index)
        case.description += f"{element} changed since the call before"
        return case

    def _spiked(self, family: str, index: int) -> Case:
        case = self._edge_of_input(family, index)
        if index not in self._spiked_inputs(case):
            raise _unchanged(case, index)
        # In float16 the square of a full spike overflows.
        terms = self.longest_sum if family == "spike" else 16 * math.sqrt(self.longest_sum)
        with editable(case.tensors[index]) as values:
            edges.spike_ends(values, terms)
        case.description += " very large in its first and last elements"
        # Beside a spike the other terms all round alike.
        case.has_equal_terms = True
        return case

    def _at_end(self, end: str, index: int) -> Case:
        case = self._edge_of_input(end, index)
        integers = self._integer_ranges(case).get(index)
        if not integers or end not in integers.ends:
            raise _unchanged(case, index)
        case.description += f" {integers.move_to_end(case.tensors[index], end)}"
        case.has_equal_terms = True
        return case

    def _given(self, index: int) -> Case:
        given = self._drawer.given_edges()
        if index >= len(given):
            raise UsageError(f"--replay given-{index}: the reference gives {len(given)} edges")
        description = f"{self._terms.edge_input.format(index=index)} under seed {self._seed}"
        return self._case(
            f"given-{index}", description, self._seed, self._drawer.take(given[index])
        )

    def _sized(self, sizes: dict[Dimension, int]) -> Case:
        draws = (
            self._drawer.arguments(seed, _named(sizes)) for seed in itertools.count(self._seed)
        )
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
        return self._case(name, description, self._seed, self._drawer.take(arguments))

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
            arguments = self._code.constructor_arguments_for(_named(other))
            if repr(arguments) != repr(self._code.constructor_arguments):
                raise UsageError(f"--dynamic {label}: the model is constructed with that size")
            same = [tensor.shape for tensor in self._sized(other).tensors] == shapes
            if same and other[dimension] != current:
                raise UsageError(
                    f"--dynamic {label}: {self._terms.inputs} does not read it; "
                    "name the axes, as INPUT.DIM"
                )


def _unchanged(case: Case, index: int) -> UsageError:
    return UsageError(f"--replay {case.name}: input {index} is not one that this edge changes")


def _named(sizes: dict[Dimension, int]) -> Sizes:
    return {dimension.label: size for dimension, size in sizes.items() if not dimension.axes}


def _size_name(sizes: dict[Dimension, int]) -> str:
    return "size-" + "+".join(f"{dimension.label}={size}" for dimension, size in sizes.items())
