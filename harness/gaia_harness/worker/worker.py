"""The process that holds a candidate, or the baseline. Both run this code, so are timed alike.

It sees inputs and hands back outputs. Expected values, and every decision, stay with the judge.
"""

import contextlib
import functools
import gc
import inspect
import io
import os
import pickle
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from ..common import flags, processes
from ..common.channel import Channel
from ..common.codec import Message
from ..common.device import Device, compute_capability, is_out_of_memory, seed_everything
from ..common.errors import definition_of, locate, summarise
from ..common.job import Job
from ..common.outputs import OutputLeaf, snapshot
from ..common.shared_memory import Block
from ..common.tensors import fill_slots
from ..common.vocabulary import Role, Window
from ..common.weights import fingerprints, named_weights
from ..common.worker_messages import (
    Call,
    Called,
    CollectActivity,
    Construct,
    DescribeGlobals,
    DescribeWeights,
    Done,
    Exit,
    GlobalsDescribed,
    Loaded,
    LoadWeights,
    PickledRequest,
    PinToCore,
    PrepareTiming,
    Raised,
    ReleaseMemory,
    Turn,
    WaitingForTurn,
    WeightsDescribed,
)
from ..problems.formats import open_problem
from ..problems.loading import REFERENCE_MODULE
from ..problems.problem import MissingEntry
from .allocator import CacheLoan, poisoned
from .shared_inputs import SharedInputs
from .stopwatch import Capture, Stopwatch, StopwatchFactory, shim_stopwatch

_CACHE_VARIABLES = {
    "TORCH_EXTENSIONS_DIR": "extensions",
    "TRITON_CACHE_DIR": "triton",
    "TORCHINDUCTOR_CACHE_DIR": "inductor",
    "CUPY_CACHE_DIR": "cupy",
}
_HARNESS = Path(__file__).parents[1]
_set_stream = torch.cuda.set_stream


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
        self._problem = open_problem(job.reference)
        self._is_candidate = role is Role.CANDIDATE
        self._file = job.candidate if self._is_candidate and job.candidate else job.reference
        self._flags, self._timers = flags.read_flags(), flags.read_timers()
        self._pid = os.getpid()
        self._has_turn = False
        self._loan = CacheLoan(device)
        self._shared_inputs = SharedInputs(device)
        self._entry: Any = None
        self._model: Any = None
        self._callable: Any = None
        self._stream: Any = None

    def serve(self) -> None:
        reply = self._attempt(self._load)
        self._wait_for_turn()
        while True:
            self._judge.send(reply)
            request = self._judge.receive(PickledRequest, Exit)
            if not isinstance(request, PickledRequest):
                return
            reply = self._attempt(functools.partial(self._carry_out, request))

    def _carry_out(self, pickled: PickledRequest) -> Message:
        match request := _Unpickler(pickled, self._job).load():
            case Call():
                return self._call(request)
            case DescribeWeights():
                return WeightsDescribed(fingerprints(self._model))
            case DescribeGlobals():
                return self._describe_globals()
            case Construct():
                self._construct(request)
            case LoadWeights():
                self._load_weights(request)
            case ReleaseMemory():
                self._release_memory()
            case PrepareTiming():
                self._prepare_timing()
            case PinToCore():
                os.sched_setaffinity(0, {request.core})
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
            theirs = [f for f in frames if not Path(f.filename).is_relative_to(_HARNESS)]
            lines = traceback.format_list(theirs) + traceback.format_exception_only(error)
            missing = isinstance(error, MissingEntry)
            return Raised(
                summary=str(error) if missing else summarise(error),
                missing_entry=missing,
                traceback="" if missing else "".join(lines),
                out_of_memory=is_out_of_memory(error),
                allocated=torch.cuda.memory_allocated() if is_out_of_memory(error) else 0,
                location=locate(error, self._file),
            )

    def _wait_for_turn(self) -> None:
        if not self._has_turn:
            self._has_turn = True
            self._judge.send(WaitingForTurn())
            self._judge.receive(Turn)

    def _load(self) -> Loaded:
        """Imports the file. That needs no GPU, and waits for its turn if it does touch one."""
        initialise = torch.cuda._lazy_init

        def initialise_in_turn() -> None:
            self._wait_for_turn()
            initialise()

        if self._device.is_gpu:
            os.environ.setdefault("TORCH_CUDA_ARCH_LIST", compute_capability())
            torch.cuda._lazy_init = initialise_in_turn
        if self._is_candidate:
            self._entry = self._problem.import_candidate(self._file, self._job.options)
        else:
            self._problem.import_reference(self._job.options)
            self._entry = self._problem.reference_entry()
        self._wait_for_turn()
        torch.cuda._lazy_init = initialise
        self._device.open()
        self._stream = torch.cuda.default_stream() if self._device.is_gpu else None
        is_flat = not inspect.isclass(self._entry)
        return Loaded(is_flat, definition_of(self._entry), self._stopwatch is not None)

    def _construct(self, request: Construct) -> None:
        own = flags.changed_flags(self._flags)
        inherited = {n: value for n, value in request.reference_flags.items() if n not in own}
        flags.set_flags(inherited)
        self._flags.update(inherited)
        self._model = self._callable = None
        options = self._job.options
        if inspect.isclass(self._entry):
            self._model = self._problem.construct(
                self._entry, request.arguments, self._device, options
            )
        self._callable = self._entry if self._model is None else self._model
        if not self._is_candidate and options.baseline == "inductor" and self._device.is_gpu:
            self._callable = torch.compile(self._model, dynamic=False)

    def _load_weights(self, request: LoadWeights) -> None:
        block = self._shared_inputs.block(request.block)
        self._model.load_state_dict({n: block.view(p) for n, p in request.places.items()})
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

    def _prepare_timing(self) -> None:
        self._release_memory()
        self._required_stopwatch().prepare()
        gc.disable()

    def _call(self, request: Call) -> Called:
        conditions = request.conditions
        self._return_to_timing_stream()
        tensors = self._shared_inputs.take(request)
        if request.weights:
            live = named_weights(self._model)
            for name, index in request.weights.items():
                live[name].detach().copy_(tensors[index].view_as(live[name]))
        arguments = fill_slots(request.skeleton, tensors)
        capture = functools.partial(self._capture, self._shared_inputs.block(request.snapshot))
        self._loan.recall()
        torch.set_grad_enabled(False)
        seed_everything(request.seed)
        self._device.synchronize()
        seconds = 0.0
        if conditions.window is Window.DRAINED:
            stopwatch = self._required_stopwatch()
            outputs = stopwatch.drained(self._callable, arguments, capture)
            seconds = stopwatch.rough_seconds
        elif conditions.window is Window.BACKLOG:
            stopwatch, backlog = self._required_stopwatch(), conditions.backlog_seconds
            outputs = stopwatch.behind_backlog(self._callable, arguments, capture, backlog)
        else:
            outputs = self._call_untimed(arguments, capture, conditions.poison)
        reshaped = self._shared_inputs.hand_back(request, tensors)
        del tensors, arguments
        if request.memory_is_short:
            self._lend_memory(conditions.fresh_addresses)
        return Called(outputs, reshaped, seconds)

    def _lend_memory(self, holds_copies: bool) -> None:
        self._loan.lend()
        if holds_copies:
            self._loan.forget()

    def _call_untimed(
        self, arguments: list[Any], capture: Capture, poison: int | None
    ) -> list[OutputLeaf]:
        with poisoned(poison, self._device):
            output = self._callable(*arguments)
        # Gate one judges values alone. The order of streams is for the timed calls.
        self._device.synchronize()
        described = capture(output)
        self._device.synchronize()
        return described

    def _capture(self, block: Block, output: Any) -> list[OutputLeaf]:
        if os.getpid() != self._pid:
            processes.leave(0)  # A fork of the candidate's must not write to the shared memory.
        self._return_to_timing_stream()
        return snapshot(output, block)

    def _return_to_timing_stream(self) -> None:
        if self._stream is not None:
            _set_stream(self._stream)


def run_worker(
    judge: Channel,
    job: Job,
    role: Role,
    device_kind: str,
    caches: Path,
    make_stopwatch: StopwatchFactory = shim_stopwatch,
) -> None:
    with job.printed(role).open("wb") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    sys.stdout = io.TextIOWrapper(io.FileIO(1, "w", False), errors="replace", line_buffering=True)
    os.register_at_fork(after_in_child=judge.close)
    os.environ.update({name: str(caches / folder) for name, folder in _CACHE_VARIABLES.items()})
    # Inductor's pool of compilers would still be starting up during the timed calls.
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
    sys.argv = [str(job.candidate if role is Role.CANDIDATE else job.reference)]
    device = Device(device_kind)
    with contextlib.suppress(EOFError, ConnectionError):
        Worker(judge, job, role, device, make_stopwatch(device, job.logs(role))).serve()
