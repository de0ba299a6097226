"""The reference model: running it, and finding out what kind of function it is."""

import contextlib
import functools
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from torch.nn.parameter import is_lazy

from ..common.backward import call_with_backward
from ..common.device import seed_everything
from ..common.errors import UsageError
from ..common.outputs import leaves, map_leaves, read_leaf
from ..common.tensors import byte_count, digest, fill_slots, is_real_valued, same_bits
from ..common.weights import NewValues, WeightSource, fingerprints, initial_level, named_weights
from ..numerics.operators import SELECTIONS, OperatorSurvey
from ..numerics.rounding import InFloat64, Tf32, to_float64
from ..numerics.selections import Selection, SelectionTracker
from ..problems.weight_sources import WeightSources
from .cases import Case
from .code import ReferenceCode
from .model_state import Bindings, Convert, borrowed, copy_state

_LARGEST_COPIED_OUTPUT = 1 << 30
_DRAW_STRIDE = 7919


@dataclass
class Outputs:
    # The type and shape of each leaf that the model returns, by its path.
    forms: dict[str, str] = field(default_factory=dict)
    # Contiguous values: of those leaves, of inputs that it wrote, and of buffers asked for.
    tensors: dict[str, Tensor] = field(default_factory=dict)
    returns_inputs: bool = False
    # The result, with nothing in place of its tensors.
    structure: Any = None

    def equals(self, other: "Outputs") -> bool:
        pairs = zip(self.tensors.values(), other.tensors.values(), strict=True)
        return self.forms == other.forms and all(same_bits(*pair) for pair in pairs)


def input_path(index: int) -> str:
    return f"input {index}"


def buffer_path(name: str) -> str:
    return f"the new {name}"


def _covers(view: Tensor, whole: Tensor) -> bool:
    return torch._C._is_alias_of(view, whole) and byte_count([view]) >= byte_count([whole])


class ReferenceModel:
    def __init__(self, code: ReferenceCode, changes: dict[int, NewValues] | None = None) -> None:
        """`changes` gives some sources of its weights other values."""
        self.code, self.device = code, code.device
        problem, name = code.problem, code.problem.terms.reference
        self._sources = sources = WeightSources(changes or {})
        watching = contextlib.nullcontext() if changes is None else sources.watching()
        with code.running(f"constructing {name}"), watching:
            self.model = problem.construct(
                problem.reference_entry(), code.constructor_arguments, self.device, code.options
            )
        if not isinstance(self.model, torch.nn.Module):
            raise UsageError(f"the reference {code.path}: {name} is not a torch.nn.Module")
        if lazy := [n for n, t in named_weights(self.model).items() if is_lazy(t)]:
            raise UsageError(
                f"the reference {code.path}: {lazy[0]} belongs to a lazy module, and has no values "
                "until the first call. Give the module its sizes, as nn.Linear for nn.LazyLinear"
            )
        self.fingerprints = fingerprints(self.model)
        self.weight_bytes = byte_count(list(named_weights(self.model).values()))
        self._initial = Bindings(self.model)
        self.reset()
        self.survey = OperatorSurvey()
        self.written_inputs: list[int] = []
        self.reported_buffers: list[str] = []
        self.is_stateful = self.is_random = self.varies = False
        self.least_seconds = math.inf  # that a run on the usual kind of inputs has taken
        self.peak_bytes = self.input_elements = 0

    @functools.cached_property
    def weight_sources(self) -> list[WeightSource]:
        """Those whose initial values hide whether they are used. Finding them takes a new model."""
        self.reset()
        if all(initial_level(weight) is None for weight in named_weights(self.model).values()):
            return []
        watched = ReferenceModel(self.code, changes={})
        return watched._sources.found(watched.model)

    def reset(self) -> None:
        self._initial.restore(copy_state)

    def find_written_inputs(self, case: Case) -> None:
        """Spoils the case."""
        before = [digest(tensor) for tensor in case.tensors]
        # Under no mode, as a first call may import Dynamo, which a mode must know of.
        with self.forward(case, in_place=True):
            pass
        self.written_inputs = [i for i, t in enumerate(case.tensors) if digest(t) != before[i]]
        self.reset()

    def study(self, case: Case) -> None:
        """Learns from a few runs what its result depends on, besides its inputs."""
        self.input_elements = sum(tensor.numel() for tensor in case.tensors)
        with self.forward(case, mode=self.survey):
            pass
        self.reset()
        if self.device.is_gpu:
            torch.cuda.reset_peak_memory_stats()
        held = torch.cuda.memory_allocated() if self.device.is_gpu else 0
        first = self.run(case)
        self.peak_bytes = torch.cuda.max_memory_allocated() - held if self.device.is_gpu else 0
        follows_on = all(first.equals(self.run(case)) for _ in range(2))
        self.reset()
        self.varies = not first.equals(self.run(case))
        self.is_stateful = not follows_on and not self.varies
        self.reset()
        seed_everything(case.call_seed + _DRAW_STRIDE)
        unused = self.device.random_state()
        redrawn = self.run(case, draw=1)
        self.is_random = self.device.random_state() != unused and not first.equals(redrawn)
        self.reset()

    @property
    def tf32(self) -> Tf32:
        """Where the reference itself uses TF32."""
        survey, on_gpu = self.survey, self.device.is_gpu
        return Tf32(on_gpu and survey.cudnn_may_use_tf32, on_gpu and survey.matmul_may_use_tf32)

    @property
    def selecting_operators(self) -> list[str]:
        return sorted(self.survey.names & SELECTIONS)

    def load_weights(self, weights: dict[str, Tensor]) -> None:
        live = named_weights(self.model) if weights else {}
        for name, values in weights.items():
            live[name].detach().copy_(values)

    @contextlib.contextmanager
    def forward(
        self,
        case: Case,
        *,
        mode: Any = None,
        prepare: Convert | None = None,
        state: Convert | None = None,
        draw: int = 0,
        advance: bool = False,
        in_place: bool = False,
    ) -> Iterator[tuple[Any, list[Tensor]]]:
        """Yields the model's result and its inputs. Only `advance` moves a stateful model on.

        Only `in_place` lets it write the tensors of the case.
        """
        what = self.code.problem.terms.reference_call
        with self.code.running(what), torch.no_grad(), contextlib.ExitStack() as stack:
            self.load_weights(case.weights)
            if state or (self.is_stateful and not advance):
                stack.enter_context(borrowed(self.model, state or copy_state))
            inputs = [prepare(tensor) if prepare else tensor for tensor in case.tensors]
            for index in () if in_place else self.written_inputs:
                inputs[index] = inputs[index].clone()
            seed_everything(case.call_seed + draw * _DRAW_STRIDE)
            with mode or contextlib.nullcontext():
                result = (
                    call_with_backward(self.model, self.model, case.skeleton, inputs, case.backward)
                    if case.backward
                    else self.model(*fill_slots(case.skeleton, inputs))
                )
            yield result, inputs

    def run(self, case: Case, **how: Any) -> Outputs:
        outputs, start = Outputs(), time.monotonic()
        with self.forward(case, **how) as (result, inputs):
            written = {input_path(index): inputs[index] for index in self.written_inputs}
            for path, value in leaves(result):
                leaf, tensor = read_leaf(path, value)
                if leaf.is_opaque:
                    raise UsageError(
                        f"the reference's {path} is {leaf.form}, which cannot be compared"
                    )
                outputs.forms[path] = leaf.form
                if tensor is not None:
                    outputs.tensors[path] = self._kept(tensor)
                    aliases = (torch._C._is_alias_of(tensor, t) for t in written.values())
                    outputs.returns_inputs |= any(aliases)
                    # A buffer that is returned is that output, and no second one.
                    for index in case.buffers:
                        if _covers(tensor, inputs[index]):
                            written.pop(input_path(index), None)
            outputs.structure = map_leaves(lambda _, v: None if torch.is_tensor(v) else v, result)
            live = named_weights(self.model) if self.reported_buffers else {}
            updated = {buffer_path(name): live[name] for name in self.reported_buffers}
            for path, tensor in (written | updated).items():
                outputs.tensors[path] = self._kept(tensor)
        if case.name.startswith("seed-"):
            self.least_seconds = min(self.least_seconds, time.monotonic() - start)
        return outputs

    def _kept(self, tensor: Tensor) -> Tensor:
        """A contiguous tensor on the device, which later calls of the model leave alone."""
        tensor = tensor.detach().to(self.device.kind).resolve_conj().resolve_neg()
        if tensor.is_contiguous() and byte_count([tensor]) > _LARGEST_COPIED_OUTPUT:
            return tensor
        return tensor.clone(memory_format=torch.contiguous_format)

    def advance(self, case: Case) -> None:
        """Keeps a stateful reference in step with the candidate, call for call."""
        if self.is_stateful:
            with self.forward(case, advance=True):
                pass

    def run_in_float64(self, case: Case) -> Outputs:
        def widen_state(tensor: Tensor) -> Tensor:
            return to_float64(copy_state(tensor))

        return self.run(case, mode=InFloat64(), prepare=to_float64, state=widen_state)

    def run_in_other_mode(self, case: Case) -> Outputs:
        """As newly constructed, but in eval mode for training mode, or the other way round."""
        current = Bindings(self.model)
        try:
            self.reset()
            self.model.train(not self.model.training)
            return self.run(case)
        finally:
            current.restore()

    def selections(self, case: Case) -> dict[str, Selection]:
        """For each output that holds indices, what they select from."""
        tracker = SelectionTracker()
        with self.forward(case, mode=tracker) as (result, _):
            indices = [(p, t) for p, t in leaves(result) if torch.is_tensor(t)]
            found = {p: tracker.selection_of(t) for p, t in indices if not is_real_valued(t)}
        return {path: selection for path, selection in found.items() if selection}
