"""The process that holds the references and decides. It never imports a candidate.

There is one for each GPU, and it stays from job to job.
"""

import contextlib
import gc
import traceback

import torch

from .channel import Channel, Message
from .correctness import FaultingEdge
from .device import Device, is_out_of_memory
from .failures import report_shortage, report_worker_failure
from .job import Job
from .library import Library
from .remote import RemoteWorker, WorkerFailure
from .result import Result, UsageError, summarise
from .trial import Trial

_LEAST_SHARE = 1 << 30


def _open(device: Device) -> Result | None:
    """Returns the result that every job gets, if the device cannot be used."""
    result = Result()
    if device.is_gpu and not torch.cuda.is_available():
        result.cause(
            "no-gpu",
            f"PyTorch {torch.__version__} finds no CUDA device; --device cpu needs none",
        )
        return result
    try:
        device.open()
    except RuntimeError as error:
        result.cause("gpu-unavailable", f"the GPU cannot be used: {summarise(error)}", True)
        return result
    return None


class Judge:
    def __init__(self, server: Channel, device: Device) -> None:
        self._server, self._device = server, device
        self._library = Library(device)

    def take(self, assignment: Message) -> Message:
        job = Job.parse(assignment)
        channels = map(Channel.adopt, self._server.take_descriptors())
        workers = {
            role: RemoteWorker(role, pid, channel, job)
            for (role, pid), channel in zip(assignment["pids"].items(), channels, strict=True)
        }
        trial = Trial(job, assignment, workers, self._library, self._progress)
        trouble = self._attempt(trial)
        if isinstance(trouble, FaultingEdge):
            return {"faulting_edge": str(trouble)}
        exit_codes = self._dismiss(workers)
        if not self._device.is_usable():
            return {"result": self._lost_device(trial.result, trouble), "spent": True}
        share = self._fair_share(trial)
        self._tidy(trial, keep=trouble is None or not _is_shortage(trouble))
        result = trial.result
        if isinstance(trouble, UsageError):
            return {"result": {"error": str(trouble)}, "spent": False}
        if isinstance(trouble, WorkerFailure):
            result.timing = None
            code = exit_codes[trouble.role]
            report_worker_failure(result, job, trouble, code, self._device, share)
        elif trouble:
            report_shortage(result, self._device, "the reference")
        return {"result": result.as_message(), "spent": False}

    def _attempt(self, trial: Trial) -> Exception | None:
        try:
            trial.run()
        except (UsageError, WorkerFailure, FaultingEdge) as error:
            return _without_frames(error)
        except Exception as error:
            if is_out_of_memory(error) or not self._device.is_usable():
                return _without_frames(error)
            traceback.print_exc()
            place = traceback.extract_tb(error.__traceback__)[-1]
            where = f"{place.filename}:{place.lineno}"
            return UsageError(f"the harness failed at {where}: {summarise(error)}")
        return None

    @staticmethod
    def _lost_device(result: Result, problem: Exception | None) -> Message:
        if isinstance(problem, UsageError):
            return {"error": str(problem)}
        result.timing = None
        result.cause("gpu-unavailable", "the GPU faulted under the reference's process", True)
        return result.as_message()

    @staticmethod
    def _fair_share(trial: Trial) -> int:
        if trial.rig is None:
            return _LEAST_SHARE
        oracle = trial.rig.oracle
        needs = oracle.reference.peak_bytes + oracle.reference.weight_bytes + oracle.input_bytes
        return max(2 * needs, _LEAST_SHARE)

    def _progress(self, activity: str) -> None:
        self._server.send({"progress": activity})

    def _dismiss(self, workers: dict[str, RemoteWorker]) -> Message:
        for worker in workers.values():
            worker.dismiss()
        for worker in workers.values():
            worker.await_exit()
        self._server.send({"end_workers": True})
        return self._server.receive()

    def _tidy(self, trial: Trial, keep: bool) -> None:
        if trial.rig:
            trial.rig.close()
            trial.rig = None
        self._library.close(keep)
        gc.collect()
        self._device.release_cache()


def _is_shortage(trouble: Exception) -> bool:
    return (
        trouble.out_of_memory if isinstance(trouble, WorkerFailure) else is_out_of_memory(trouble)
    )


def _without_frames(error: Exception) -> Exception:
    """The frames of a traceback would keep their tensors alive."""
    error.__context__ = error.__cause__ = None
    return error.with_traceback(None)


def run_judge(server: Channel, device_kind: str) -> None:
    device = Device(device_kind)
    # Collections then skip PyTorch's own objects, and take milliseconds.
    gc.freeze()
    refusal = _open(device)
    judge = Judge(server, device)
    with contextlib.suppress(EOFError):
        while True:
            assignment = server.receive()
            if refusal and not assignment["candidate"]:
                server.send({"result": {"error": refusal.causes[0]["message"]}, "spent": True})
            elif refusal:
                server.send({"result": refusal.as_message(), "spent": True})
            else:
                server.send(judge.take(assignment))
