"""The process that holds a candidate, or the baseline. Both run this code, so are timed alike.

It sees inputs and hands back outputs. Expected values, and every decision, stay with the judge.
"""

import contextlib
import functools
import gc
import io
import os
import pickle
import sys
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from ..common import flags, processes
from ..common.backward import call_with_backward
from ..common.channel import Channel
from ..common.codec import Message
from ..common.device import Device, compute_capability, is_out_of_memory, seed_everything
from ..common.errors import Location, definition_of, locate, summarise
from ..common.job import Job
from ..common.outputs import OutputLeaf, snapshot
from ..common.products import Float32Products
from ..common.tensors import fill_slots
from ..common.vocabulary import Need, Role, Window
from ..common.weights import fingerprints, named_weights
from ..common.worker_messages import (
    Burst,
    BurstCalled,
    Call,
    Called,
    CollectActivity,
    CompilationDescribed,
    Construct,
    Constructed,
    DescribeCompilation,
    DescribeGlobals,
    DescribeWeights,
    Done,
    Exit,
    GlobalsDescribed,
    Inspection,
    Loaded,
    LoadWeights,
    NeedChanged,
    PickledRequest,
    PinToCores,
    PrepareTiming,
    Raised,
    ReleaseMemory,
    Turn,
    WaitingForTurn,
    WeightsDescribed,
)
from ..problems.extensions import is_extension
from ..problems.formats import open_problem
from ..problems.loading import REFERENCE_MODULE
from ..problems.problem import MissingEntry
from .allocator import CacheLoan, poisoned
from .held_model import HeldModel
from .needs import NeedWatch
from .output_reuse import find_reused
from .shared_inputs import SharedInputs
from .stopwatch import ModelCall, Stopwatch, StopwatchFactory, shim_stopwatch

_NOT_THE_MODELS = (f"{Path(__file__).parents[1]}/", "<frozen importlib")
_set_stream = torch.cuda.set_stream
_clock = time.monotonic


@dataclass
class _OpenCall:
    """A call from when its inputs are taken until they are handed back."""

    request: Call
    tensors: list[torch.Tensor]
    invoke: ModelCall
    outputs: list[OutputLeaf] = field(default_factory=list)
    products: Float32Products = field(default_factory=Float32Products)
    inspection: Inspection | None = None


def _seeded(seed: int, invoke: ModelCall) -> Any:
    seed_everything(seed)
    return invoke()


def _describe_compilation() -> CompilationDescribed:
    from torch._dynamo.utils import counters

    reasons = [*counters["graph_break"], *counters["unimplemented"]]
    if counters["frames"]["ok"] < counters["frames"]["total"] and not reasons:
        reasons = ["a function could not be compiled"]
    first_lines = (reason.strip().partition("\n")[0][:120] for reason in reasons)
    return CompilationDescribed(
        counters["stats"]["unique_graphs"], list(dict.fromkeys(first_lines))
    )


class _Unpickler(pickle.Unpickler):
    """Imports the reference only if the arguments are of a type that it defines."""

    def __init__(self, request: PickledRequest, job: Job) -> None:
        super().__init__(io.BytesIO(request.pickled))
        self._job, self._folder = job, str(job.reference.parent)

    def find_class(self, module: str, name: str) -> Any:
        if module == REFERENCE_MODULE and module not in sys.modules:
            open_problem(self._job.reference).import_reference(self._job.options)
        if self._folder not in sys.path:
            sys.path.append(self._folder)
        return super().find_class(module, name)


class Worker:
    def __init__(
        self, judge: Channel, job: Job, role: Role, device: Device, stopwatch: Stopwatch | None
    ) -> None:
        self._judge, self._job, self._device, self._stopwatch = judge, job, device, stopwatch
        self._held = HeldModel(job, role, device)
        self._needs = NeedWatch(self._tell_need, device)
        self._flags, self._timers = flags.read_flags(), flags.read_timers()
        self._pid = os.getpid()
        self._has_turn = False
        self._early_request: PickledRequest | None = None
        self._loan = CacheLoan(device)
        self._shared_inputs = SharedInputs(device)
        self._stream: Any = None
        self._flags_without_tf32: flags.Flags | None = None  # from when timing begins

    def serve(self) -> None:
        reply = self._attempt(self._load)
        self._wait_for_turn()
        while True:
            self._judge.send(reply)
            request = self._early_request or self._judge.receive(PickledRequest, Exit)
            self._early_request = None
            if not isinstance(request, PickledRequest):
                return
            reply = self._attempt(functools.partial(self._carry_out, request))

    def _carry_out(self, pickled: PickledRequest) -> Message:
        match request := _Unpickler(pickled, self._job).load():
            case Call():
                return self._call(request)
            case Burst():
                return self._burst(request)
            case DescribeCompilation():
                return _describe_compilation()
            case DescribeWeights():
                return WeightsDescribed(fingerprints(self._held.model))
            case DescribeGlobals():
                return self._describe_globals()
            case Construct():
                return self._construct(request)
            case LoadWeights():
                self._load_weights(request)
            case ReleaseMemory():
                self._release_memory()
            case PrepareTiming():
                self._prepare_timing(request)
            case PinToCores():
                os.sched_setaffinity(0, request.cores)
            case CollectActivity():
                self._required_stopwatch().collect_activity()
            case _:
                raise TypeError(f"a worker takes no {type(request).__name__}")
        return Done()

    def _attempt(self, step: Callable[[], Message]) -> Message:
        try:
            return step()
        except BaseException as error:
            processes.flush_output()
            frames = traceback.extract_tb(error.__traceback__)
            theirs = [f for f in frames if not f.filename.startswith(_NOT_THE_MODELS)]
            lines = traceback.format_list(theirs) + traceback.format_exception_only(error)
            missing = isinstance(error, MissingEntry)
            return Raised(
                summary=str(error) if missing else summarise(error),
                missing_entry=missing,
                traceback="" if missing else "".join(lines),
                out_of_memory=is_out_of_memory(error),
                allocated=torch.cuda.memory_allocated() if is_out_of_memory(error) else 0,
                location=locate(error, self._held.file),
            )

    def _wait_for_turn(self) -> None:
        if not self._has_turn:
            self._has_turn = True
            self._judge.send(WaitingForTurn(self._stopwatch is not None))
            self._judge.receive(Turn)

    def _tell_need(self, need: Need) -> None:
        if need is not Need.ALONE and not self._has_turn:
            return
        self._wait_for_turn()
        self._judge.send(NeedChanged(need))
        if need is Need.NOTHING:
            return
        # The first request is sent while the file is still being imported.
        while isinstance(message := self._judge.receive(Turn, PickledRequest), PickledRequest):
            self._early_request = message

    def _load(self) -> Loaded:
        """Imports the file. That needs no GPU, and waits for its turn if it does touch one."""
        initialise = torch.cuda._lazy_init

        def initialise_in_turn() -> None:
            self._wait_for_turn()
            initialise()

        if self._device.is_gpu:
            os.environ.setdefault("TORCH_CUDA_ARCH_LIST", compute_capability())
            torch.cuda._lazy_init = initialise_in_turn
        with self._needs.watching():
            self._held.import_file()
        self._wait_for_turn()
        torch.cuda._lazy_init = initialise
        with self._needs.watching(), self._needs.resting(Need.CONTEXT):
            self._device.open()
        self._stream = torch.cuda.default_stream() if self._device.is_gpu else None
        held = self._held
        definition = (
            Location(str(held.file)) if is_extension(held.file) else definition_of(held.entry)
        )
        return Loaded(held.is_flat, definition)

    def _construct(self, request: Construct) -> Constructed:
        own = flags.changed_flags(self._flags)
        inherited = {n: value for n, value in request.reference_flags.items() if n not in own}
        flags.set_flags(inherited)
        self._flags.update(inherited)
        with self._needs.watching():
            return self._held.construct(request)

    def _load_weights(self, request: LoadWeights) -> None:
        block = self._shared_inputs.block(request.block)
        self._held.model.load_state_dict({n: block.view(p) for n, p in request.places.items()})
        self._device.synchronize()

    def _describe_globals(self) -> GlobalsDescribed:
        now = flags.read_timers()
        replaced = [name for name, timer in self._timers.items() if now.get(name) is not timer]
        return GlobalsDescribed(flags.changed_flags(self._flags), replaced)

    def _release_memory(self) -> None:
        self._shared_inputs.release_copies()
        self._loan.forget()
        self._device.release_cache()

    def _required_stopwatch(self) -> Stopwatch:
        assert self._stopwatch is not None, "the judge times no worker that lacks a stopwatch"
        return self._stopwatch

    def _prepare_timing(self, request: PrepareTiming) -> None:
        """Comes once for each workload, or more often."""
        self._release_memory()
        if self._flags_without_tf32 is None:
            self._flags_without_tf32 = flags.read_flags()
            self._required_stopwatch().prepare()
            gc.disable()
        if request.use_tf32:
            flags.allow_tf32()
        elif not self._held.is_candidate:
            flags.set_flags(self._flags_without_tf32)

    def _call(self, request: Call) -> Called:
        conditions, call = request.conditions, self._open(request)
        self._make_ready(request.seed)
        host_seconds, reading = 0.0, None
        if conditions.window:
            reading = self._required_stopwatch().behind_backlog(
                call.invoke,
                functools.partial(self._capture, call),
                conditions.backlog_seconds,
                fenced=conditions.window is Window.FENCED,
            )
        else:
            host_seconds = self._call_untimed(call)
        reshaped = self._hand_back(call)
        self._device.synchronize()
        called = Called(
            call.outputs,
            reshaped,
            host_seconds,
            reading,
            call.inspection,
            call.products.multiplications,
        )
        del call
        self._lend_memory(request)
        return called

    def _burst(self, request: Burst) -> BurstCalled:
        calls = [self._open(each) for each in request.calls]
        self._make_ready(request.calls[0].seed)
        invokes = [
            functools.partial(_seeded, call.request.seed, call.invoke)
            if request.seeds_each_call and len(calls) > 1
            else call.invoke
            for call in calls
        ]
        reused: list[bool] = []

        def capture(results: list[Any]) -> None:
            reused.extend(find_reused(results))
            for position in reversed(range(len(results))):
                if not reused[position] and self._held.is_candidate:
                    self._capture(calls[position], results[position])

        reading = self._required_stopwatch().back_to_back(
            invokes, request.lead_in, capture, request.watch_seconds
        )
        called = [Called(call.outputs, self._hand_back(call)) for call in calls]
        self._device.synchronize()
        calls.clear()
        invokes.clear()
        self._lend_memory(request.calls[0])
        kept = [None if is_reused else each for each, is_reused in zip(called, reused, strict=True)]
        return BurstCalled(kept, reading)

    def _open(self, request: Call) -> _OpenCall:
        self._return_to_timing_stream()
        tensors = self._shared_inputs.take(request)
        if request.weights:
            live = named_weights(self._held.model)
            for name, index in request.weights.items():
                live[name].detach().copy_(tensors[index].view_as(live[name]))
        self._shared_inputs.block(request.snapshot)  # Opening it takes too long for a capture.
        held, skeleton = self._held, request.skeleton
        if plan := request.backward:
            invoke = functools.partial(
                call_with_backward, held.callable, held.model, skeleton, tensors, plan
            )
            return _OpenCall(request, tensors, invoke)
        return _OpenCall(
            request, tensors, functools.partial(held.callable, *fill_slots(skeleton, tensors))
        )

    def _make_ready(self, seed: int) -> None:
        self._loan.recall()
        torch.set_grad_enabled(False)
        seed_everything(seed)
        self._device.synchronize()

    def _hand_back(self, call: _OpenCall) -> list[int]:
        return self._shared_inputs.hand_back(call.request, call.tensors)

    def _lend_memory(self, request: Call) -> None:
        if request.memory_is_short:
            self._loan.lend()
            if request.conditions.fresh_addresses:
                self._loan.forget()

    def _call_untimed(self, call: _OpenCall) -> float:
        """Gives the seconds until it returned."""
        conditions, inspector = call.request.conditions, self._held.inspector
        with (
            self._needs.watching(call.tensors),
            poisoned(conditions.poison, self._device),
            inspector if conditions.inspected else contextlib.nullcontext(),
            call.products if conditions.counts_products else contextlib.nullcontext(),
        ):
            start = _clock()
            output = call.invoke()
            host_seconds = _clock() - start
        # Gate one judges values alone. The order of streams is for the timed calls.
        self._device.synchronize()
        self._capture(call, output)
        if conditions.inspected:
            call.inspection = inspector.findings(output, call.tensors)
        self._device.synchronize()
        return host_seconds

    def _capture(self, call: _OpenCall, output: Any) -> None:
        if os.getpid() != self._pid:
            processes.leave(0)  # A fork of the candidate's must not write to the shared memory.
        self._return_to_timing_stream()
        call.outputs = snapshot(output, self._shared_inputs.block(call.request.snapshot))

    def _return_to_timing_stream(self) -> None:
        if self._stream is not None:
            _set_stream(self._stream)


def run_worker(
    judge: Channel,
    job: Job,
    role: Role,
    device_kind: str,
    make_stopwatch: StopwatchFactory = shim_stopwatch,
) -> None:
    sys.stdout = io.TextIOWrapper(io.FileIO(1, "w", False), errors="replace", line_buffering=True)
    os.register_at_fork(after_in_child=judge.close)
    sys.argv = [str(job.candidate if role is Role.CANDIDATE else job.reference)]
    device = Device(device_kind)
    with contextlib.suppress(EOFError, ConnectionError):
        Worker(judge, job, role, device, make_stopwatch(device, job.logs(role))).serve()
