"""The process that holds a candidate, or the baseline. Both run this code, so are timed alike.

It sees inputs and hands back outputs. Expected values, and every decision, stay with the judge.
"""

import base64
import contextlib
import functools
import gc
import inspect
import io
import os
import pickle
import sys
import traceback
from pathlib import Path
from typing import Any

import torch

from . import flags, loading, processes
from .allocator import CacheLoan, poisoned
from .channel import Channel, Message
from .device import Device, compute_capability, is_out_of_memory, seed_everything
from .inbox import Inbox
from .job import Job
from .outputs import snapshot
from .requests import Call, Construct, LoadWeights, fill_slots
from .result import definition_of, locate, summarise
from .shared_memory import Block
from .weights import fingerprints, named_weights
from .windows import Stopwatch, shim_is_loaded

_CACHE_VARIABLES = {
    "TORCH_EXTENSIONS_DIR": "extensions",
    "TRITON_CACHE_DIR": "triton",
    "TORCHINDUCTOR_CACHE_DIR": "inductor",
    "CUPY_CACHE_DIR": "cupy",
}
_set_stream = torch.cuda.set_stream


class MissingEntry(Exception):
    pass


class _Unpickler(pickle.Unpickler):
    """Imports the reference only if the arguments are of a type that it defines."""

    def __init__(self, encoded: str, job: Job) -> None:
        super().__init__(io.BytesIO(base64.b64decode(encoded)))
        self._job = job

    def find_class(self, module: str, name: str) -> Any:
        if module == loading.REFERENCE_MODULE and module not in sys.modules:
            loading.import_file(self._job.reference, module, self._job.options.seed)
        if str(self._job.reference.parent) not in sys.path:
            sys.path.append(str(self._job.reference.parent))
        return super().find_class(module, name)


class Worker:
    def __init__(self, judge: Channel, job: Job, role: str, device: Device) -> None:
        self._judge, self._job, self._device = judge, job, device
        self._is_candidate = role == "candidate"
        self._source = job.candidate if self._is_candidate and job.candidate else job.reference
        timed = device.is_gpu and shim_is_loaded()
        self._stopwatch: Any = Stopwatch(device, job.logs(role)) if timed else None
        self._flags, self._timers = flags.read_flags(), flags.read_timers()
        self._pid = os.getpid()
        self._has_turn = False
        self._loan = CacheLoan(device)
        self._inbox = Inbox(device)
        self._entry: Any = None
        self._model: Any = None
        self._callable: Any = None
        self._stream: Any = None

    def serve(self) -> None:
        reply = self._attempt(self._load)
        self._wait_for_turn()
        while True:
            self._judge.send(reply)
            request = self._judge.receive()
            if request["do"] == "exit":
                return
            reply = self._attempt(functools.partial(self._carry_out, request))

    def _carry_out(self, request: Message) -> Message:
        argument = _Unpickler(request["with"], self._job).load()
        return getattr(self, request["do"])(*argument) or {}

    def _attempt(self, step: Any) -> Message:
        try:
            return dict(step())
        except BaseException as error:
            processes.flush_output()
            frames = traceback.extract_tb(error.__traceback__)
            theirs = [f for f in frames if Path(f.filename).parent != Path(__file__).parent]
            lines = traceback.format_list(theirs) + traceback.format_exception_only(error)
            missing = isinstance(error, MissingEntry)
            return {
                "failed": str(error) if missing else summarise(error),
                "missing_entry": missing,
                "traceback": "" if missing else "".join(lines),
                "out_of_memory": is_out_of_memory(error),
                "allocated": torch.cuda.memory_allocated() if is_out_of_memory(error) else 0,
                **locate(error, self._source),
            }

    def _wait_for_turn(self) -> None:
        if not self._has_turn:
            self._has_turn = True
            self._judge.send({"waiting": True})
            self._judge.receive()

    def _load(self) -> Message:
        """Imports the file. That needs no GPU, and waits for its turn if it does touch one."""
        initialise = torch.cuda._lazy_init

        def initialise_in_turn() -> None:
            self._wait_for_turn()
            initialise()

        if self._device.is_gpu:
            os.environ.setdefault("TORCH_CUDA_ARCH_LIST", compute_capability())
            torch.cuda._lazy_init = initialise_in_turn
        name = loading.CANDIDATE_MODULE if self._is_candidate else loading.REFERENCE_MODULE
        module = loading.import_file(self._source, name, self._job.options.seed)
        self._entry = self._find_entry(module)
        self._wait_for_turn()
        torch.cuda._lazy_init = initialise
        self._device.open()
        self._stream = torch.cuda.default_stream() if self._device.is_gpu else None
        return {"flat": not inspect.isclass(self._entry), **definition_of(self._entry)}

    def _find_entry(self, module: Any) -> Any:
        wanted = self._job.options.entry if self._is_candidate else "Model"
        for name in [wanted] if wanted else ["ModelNew", "forward"]:
            if callable(entry := getattr(module, name, None)):
                return entry
        defined = [
            name
            for name, value in vars(module).items()
            if getattr(value, "__module__", None) == module.__name__ and callable(value)
        ]
        missing = wanted or "ModelNew, and no function forward"
        others = f"; it defines {', '.join(defined[:8])}" if defined else ""
        raise MissingEntry(f"{self._source.name} defines no {missing}{others}")

    def construct(self, request: Construct) -> None:
        own = flags.changed_flags(self._flags)
        inherited = {n: value for n, value in request.reference_flags.items() if n not in own}
        flags.set_flags(inherited)
        self._flags.update(inherited)
        self._model = self._callable = None
        options = self._job.options
        if inspect.isclass(self._entry):
            self._model = loading.construct(self._entry, request.arguments, self._device, options)
        self._callable = self._entry if self._model is None else self._model
        if not self._is_candidate and options.baseline == "inductor" and self._device.is_gpu:
            self._callable = torch.compile(self._model, dynamic=False)

    def load_weights(self, request: LoadWeights) -> None:
        block = self._inbox.block(request.block)
        self._model.load_state_dict({n: block.view(p) for n, p in request.places.items()})
        self._device.synchronize()

    def describe_weights(self) -> Message:
        return {"weights": fingerprints(self._model)}

    def describe_globals(self) -> Message:
        now = flags.read_timers()
        return {
            "flags": flags.changed_flags(self._flags),
            "timers": [name for name, timer in self._timers.items() if now.get(name) is not timer],
        }

    def release_memory(self) -> None:
        self._inbox.release_copies()
        self._loan.forget()
        self._device.release_cache()

    def prepare_timing(self) -> None:
        self.release_memory()
        self._stopwatch.prepare()
        gc.disable()

    def pin(self, core: int) -> None:
        os.sched_setaffinity(0, {core})

    def collect_activity(self) -> None:
        self._stopwatch.collect_activity()

    def call(self, request: Call) -> Message:
        manner = request.manner
        self._return_to_timing_stream()
        tensors = self._inbox.take(request)
        if request.weights:
            live = named_weights(self._model)
            for name, index in request.weights.items():
                live[name].detach().copy_(tensors[index].view_as(live[name]))
        arguments = fill_slots(request.skeleton, tensors)
        capture = functools.partial(self._capture, self._inbox.block(request.snapshot))
        self._loan.recall()
        torch.set_grad_enabled(False)
        seed_everything(request.seed)
        self._device.synchronize()
        if manner.window == "drained":
            outputs = self._stopwatch.drained(self._callable, arguments, capture)
        elif manner.window == "backlog":
            backlog = manner.backlog_seconds
            outputs = self._stopwatch.behind_backlog(self._callable, arguments, capture, backlog)
        else:
            outputs = self._call_untimed(arguments, capture, manner.poison)
        reshaped = self._inbox.hand_back(request, tensors)
        del tensors, arguments
        if request.memory_is_short:
            self._lend_memory(manner.fresh_addresses)
        seconds = self._stopwatch.rough_seconds if manner.window else 0
        return {"outputs": outputs, "reshaped": reshaped, "seconds": seconds}

    def _lend_memory(self, holds_copies: bool) -> None:
        self._loan.lend()
        if holds_copies:
            self._loan.forget()

    def _call_untimed(self, arguments: list[Any], capture: Any, poison: int | None) -> Any:
        with poisoned(poison, self._device):
            output = self._callable(*arguments)
        # Gate one judges values alone. The order of streams is for the timed calls.
        self._device.synchronize()
        described = capture(output)
        self._device.synchronize()
        return described

    def _capture(self, block: Block, output: Any) -> list[Message]:
        if os.getpid() != self._pid:
            processes.leave(0)  # A fork of the candidate's must not write to the shared memory.
        self._return_to_timing_stream()
        return snapshot(output, block)

    def _return_to_timing_stream(self) -> None:
        if self._stream is not None:
            _set_stream(self._stream)


def run_worker(judge: Channel, job: Job, role: str, device_kind: str, caches: Path) -> None:
    with job.printed(role).open("wb") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    sys.stdout = io.TextIOWrapper(io.FileIO(1, "w", False), errors="replace", line_buffering=True)
    os.register_at_fork(after_in_child=judge.close)
    os.environ.update({name: str(caches / folder) for name, folder in _CACHE_VARIABLES.items()})
    # Inductor's pool of compilers would still be starting up during the timed calls.
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
    sys.argv = [str(job.candidate if role == "candidate" else job.reference)]
    with contextlib.suppress(EOFError, ConnectionError):
        Worker(judge, job, role, Device(device_kind)).serve()
