"""Carries cases to a worker through shared memory, and reads back what it made of them."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

from torch import Tensor
from torch.utils._pytree import tree_leaves

from .bounds import Mismatch, show
from .cases import Case
from .channel import Message
from .device import is_out_of_memory
from .expectation import Expectation, Failure
from .oracle import Oracle
from .outputs import form_of
from .reference import input_path
from .remote import RemoteWorker, WorkerFailure
from .requests import Call, Construct, LoadWeights, Manner, Slot
from .shared_memory import Block, BlockPool
from .tensors import (
    Place,
    byte_count,
    contiguous_place,
    element_name,
    extent,
    first_difference,
    flat,
    lay_out,
    same_bits,
)
from .weights import match_weights

T = TypeVar("T")

_SNAPSHOT_SLACK = 1 << 16
_PROCESSES = 3


@dataclass
class Answer:
    """What one call of the candidate left behind. Its tensors last until the next call."""

    tensors: dict[str, Tensor] = field(default_factory=dict)
    wrong_form: Failure | None = None
    subclass: str = ""
    mutation: str = ""
    skipped_write: str = ""


@dataclass
class Delivery:
    """Where one call's tensors lie, and the worker's reply."""

    names: list[str]
    tensors: list[Tensor]
    places: list[Place]
    inputs: Block
    snapshot: Block
    reply: Message = field(default_factory=dict)


class Rig:
    def __init__(self, oracle: Oracle, workers: dict[str, RemoteWorker]) -> None:
        self.oracle, self.device = oracle, oracle.reference.device
        self.candidate, self.baseline = workers["candidate"], workers["baseline"]
        self._inputs, self._snapshots, self._weights = (BlockPool(self.device) for _ in range(3))
        self._weight_names: dict[str, str] = {}
        self._called: set[str] = set()
        reference = oracle.reference
        working = _PROCESSES * (2 * reference.peak_bytes + reference.weight_bytes)
        needed = working + 4 * oracle.input_bytes + 4 * oracle.output_bytes
        self.memory_is_short = self.device.is_gpu and not self.device.has_room_for(needed)

    def close(self) -> None:
        for pool in (self._inputs, self._snapshots, self._weights):
            pool.close()

    def give_weights(self) -> None:
        """Whatever a newly constructed candidate needs, to have the reference's weights."""
        oracle = self.oracle
        if oracle.graph:
            return
        if oracle.options.weights == "state-dict":
            oracle.restore_weights()
            state = {n: t.contiguous() for n, t in oracle.reference.model.state_dict().items()}
            block, places = self._write(self._weights, list(state.values()))
            request = LoadWeights(block.handle, dict(zip(state, places, strict=True)))
            self.candidate.ask("weights", "load_weights", request)
        if oracle.variation:
            self._weight_names = match_weights(oracle.reference.fingerprints, self.weight_prints())

    def weight_prints(self) -> list[Message]:
        return list(self.candidate.ask("weights", "describe_weights")["weights"])

    def unmatched_weights(self) -> list[str]:
        if self.oracle.graph or not self.oracle.variation:
            return []
        return [name for name in self.oracle.variation.originals if name not in self._weight_names]

    def restart_state(self) -> None:
        """Takes a stateful reference and its candidate back to where they began."""
        reference = self.oracle.reference
        if reference.is_stateful:
            reference.reset()
            request = Construct(reference.source.init_arguments, reference.source.flags)
            self.candidate.ask("construct", "construct", request)
            self.give_weights()

    def with_room(self, step: Callable[[], T]) -> T:
        """If memory runs out, has the processes take turns at it, and tries once more."""
        try:
            return step()
        except (RuntimeError, MemoryError) as error:
            if not is_out_of_memory(error):
                raise
        self._take_turns()
        return step()

    def _take_turns(self) -> None:
        self.memory_is_short = True
        self.device.release_cache()
        for worker in (self.candidate, self.baseline):
            worker.ask("call", "release_memory")

    def expect(self, name: str) -> Expectation:
        return self.with_room(lambda: self.oracle.expect(name))

    def _write(self, pool: BlockPool, tensors: list[Tensor]) -> tuple[Block, list[Place]]:
        places = lay_out(tensors)
        block = pool.at_least(extent(places))
        for place, tensor in zip(places, tensors, strict=True):
            block.view(place).copy_(tensor)
        self.device.synchronize()
        return block, places

    def deliver(self, expectation: Expectation) -> Delivery:
        """Writes the inputs, wipes the last snapshot, and leaves the device idle."""
        case, graph = expectation.case, self.oracle.graph
        state = {**(graph.constants if graph else {}), **case.weights}
        names = [*map(input_path, range(len(case.tensors))), *state]
        tensors = [*case.tensors, *state.values()]
        expected = list(expectation.outputs.tensors.values())
        size = byte_count(expected) + 1024 * len(expected) + _SNAPSHOT_SLACK
        snapshot = self.with_room(lambda: self._snapshots.at_least(size))
        snapshot.bytes.fill_(0xFF)
        inputs, places = self.with_room(lambda: self._write(self._inputs, tensors))
        if self.memory_is_short:
            self.device.release_cache()
        return Delivery(names, tensors, places, inputs, snapshot)

    def call(self, worker: RemoteWorker, case: Case, delivery: Delivery, manner: Manner) -> None:
        slots = {name: index for index, name in enumerate(delivery.names)}
        skeleton, weights = case.skeleton, {name: slots[name] for name in case.weights}
        if worker is self.candidate and self.oracle.graph:
            state = [Slot(slots[name]) for name in self.oracle.graph.state]
            skeleton, weights = [*state, *tree_leaves(skeleton)], {}
        elif worker is self.candidate and weights:
            weights = {theirs: slots[ours] for ours, theirs in self._weight_names.items()}
        request = Call(
            inputs=delivery.inputs.handle,
            places=delivery.places,
            skeleton=skeleton,
            snapshot=delivery.snapshot.handle,
            seed=case.call_seed,
            manner=manner,
            memory_is_short=self.memory_is_short,
            weights=weights,
        )
        is_first = worker.role not in self._called
        stage = "timing" if manner.window else "first call" if is_first else "call"
        try:
            # The baseline's first call is Inductor's compilation.
            slow = is_first and worker is self.baseline
            delivery.reply = worker.ask(stage, "call", request, slow=slow)
        except WorkerFailure as failure:
            failure.case = case.name
            raise
        self._called.add(worker.role)

    def run(self, worker: RemoteWorker, expectation: Expectation, manner: Manner) -> Delivery:
        """One untimed call, made again with more room if it finds none."""
        try:
            delivery = self.deliver(expectation)
            self.call(worker, expectation.case, delivery, manner)
        except WorkerFailure as failure:
            if not failure.out_of_memory or self.oracle.reference.is_stateful:
                raise
            self._take_turns()
            delivery = self.deliver(expectation)
            self.call(worker, expectation.case, delivery, manner)
        return delivery

    def read(self, expectation: Expectation, delivery: Delivery) -> Answer:
        answer = Answer()
        with contextlib.suppress(KeyError, TypeError, ValueError, IndexError):
            self._read_outputs(answer, expectation, delivery)
            self._read_inputs(answer, expectation, delivery)
            return answer
        raise WorkerFailure(self.candidate.role, "call", "garbled")

    def _read_outputs(self, answer: Answer, expectation: Expectation, delivery: Delivery) -> None:
        outputs, leaves = expectation.outputs, delivery.reply["outputs"]
        forms, paths = outputs.forms, [str(leaf["path"]) for leaf in leaves]
        if graph := self.oracle.graph:
            # A flat function's results count by position. It may leave out unused updates.
            complete = [*graph.updates, *forms]
            needs_updates = expectation.reference.is_stateful or len(leaves) != len(forms)
            wanted = complete if needs_updates else list(forms)
            paths = wanted if len(wanted) == len(leaves) else paths
        else:
            wanted = list(forms)
        if sorted(paths) != sorted(wanted):
            got, due = (", ".join(names[:8]) or "nothing" for names in (paths, wanted))
            answer.wrong_form = "the result", Mismatch(f" holds {got}, and should hold {due}")
            return
        for path, leaf in zip(paths, leaves, strict=True):
            answer.subclass = answer.subclass or str(leaf.get("subclass", ""))
            expected = outputs.tensors.get(path)
            form = forms[path] if path in forms else form_of(outputs.tensors[path])
            if leaf["form"] != form:
                summary = f" is {leaf['form']} where the reference has {form}"
                detail = "An output must have the reference's dtype, shape and device."
                answer.wrong_form = path, Mismatch(summary, detail)
                return
            if expected is not None and "offset" in leaf:
                place = contiguous_place(int(leaf["offset"]), expected.dtype, expected.shape)
                answer.tensors[path] = delivery.snapshot.view(place)
        if len(answer.tensors) != sum(path in outputs.tensors for path in paths):
            raise ValueError("a snapshot is missing")

    def _read_inputs(self, answer: Answer, expectation: Expectation, delivery: Delivery) -> None:
        expected = expectation.outputs
        for index, (name, given) in enumerate(zip(delivery.names, delivery.tensors, strict=True)):
            now = delivery.inputs.view(delivery.places[index])
            is_written = name in expected.tensors
            if index in delivery.reply["reshaped"]:
                answer.mutation = f"the shape or strides of {name} changed"
            elif same_bits(now, given):
                if is_written and not expected.forms.keys() & expected.tensors.keys():
                    answer.tensors.setdefault(name, now.contiguous())
                elif is_written and not expected.returns_inputs and not self.oracle.graph:
                    answer.skipped_write = name
            elif is_written:
                answer.tensors[name] = now.contiguous()
            else:
                position, count = first_difference(now, given)
                before, after = show(flat(given)[position]), show(flat(now)[position])
                answer.mutation = (
                    f"{name}{element_name(given, position)} changed from {before} to {after}, "
                    f"one of {count:,} changed elements"
                )
