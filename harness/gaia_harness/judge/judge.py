"""The process that holds the references and decides. It never imports a candidate.

There is one for each GPU, and it stays from job to job.
"""

import contextlib
import gc
import traceback

import torch

from ..common.channel import Channel
from ..common.device import Device, gpu_uuid, is_out_of_memory
from ..common.errors import UsageError, summarise
from ..common.judge_messages import (
    Assignment,
    Ending,
    EndWorkers,
    Judged,
    Progress,
    RetryWithoutEdge,
    WorkersEnded,
)
from ..common.result import Cause, JobError, Result
from ..common.vocabulary import CauseId, Role
from ..problems.source_view import SourceView
from ..reference.cache import ReferenceCache
from .failures import report_shortage, report_worker_failure
from .gate_one import FaultingEdge
from .job_run import JobRun
from .machine_faults import exclusive_gpu
from .remote_worker import RemoteWorker, WorkerFailure
from .turns import Turns

_LEAST_SHARE = 1 << 30


def _open(device: Device, turns: Turns) -> Result | JobError | None:
    """Returns the result that every job gets, if the device cannot be used."""
    result = Result()
    if device.is_gpu and not torch.cuda.is_available():
        result.cause(
            CauseId.NO_GPU,
            f"PyTorch {torch.__version__} finds no CUDA device; --device cpu needs none",
        )
        return result
    try:
        with turns.shared():
            device.open()
    except UsageError as error:
        return JobError(str(error))
    except RuntimeError as error:
        message = f"the GPU cannot be used: {summarise(error)}; see what nvidia-smi says of it"
        result.causes.append(exclusive_gpu(device) or Cause(CauseId.GPU_UNAVAILABLE, message, True))
        return result
    return None


class Judge:
    def __init__(self, server: Channel, device: Device, turns: Turns) -> None:
        self._server, self._device, self._turns = server, device, turns
        self._references = ReferenceCache(device)

    def take(self, assignment: Assignment) -> Judged | RetryWithoutEdge:
        job = assignment.job
        SourceView(assignment.view_root, job, [job.reference_sources]).activate()
        channels = map(Channel.adopt, self._server.take_descriptors())
        workers = {
            role: RemoteWorker(role, pid, channel, job)
            for (role, pid), channel in zip(assignment.pids.items(), channels, strict=True)
        }
        job_run = JobRun(assignment, workers, self._references, self._turns, self._progress)
        trouble = self._attempt(job_run)
        if isinstance(trouble, FaultingEdge):
            return RetryWithoutEdge(str(trouble))
        endings = self._dismiss(workers)
        if not self._device.is_usable():
            return Judged(self._lost_device(job_run.result, trouble), judge_is_spent=True)
        share = self._fair_share(job_run)
        self._tidy(job_run, keep=trouble is None or not _is_shortage(trouble))
        result, is_spent = job_run.result, self._references.is_tainted
        if isinstance(trouble, UsageError):
            return Judged(JobError(str(trouble)), is_spent)
        if isinstance(trouble, WorkerFailure):
            result.timing = []
            trouble.was_compiling |= assignment.was_compiling
            ending = endings[trouble.role]
            report_worker_failure(result, assignment, trouble, ending, self._device, share)
        elif trouble:
            report_shortage(result, self._device, "the reference")
        return Judged(result, is_spent)

    def _attempt(self, job_run: JobRun) -> Exception | None:
        try:
            job_run.run()
        except (UsageError, WorkerFailure, FaultingEdge) as error:
            return _without_frames(error)
        except Exception as error:
            if is_out_of_memory(error) or not self._device.is_usable():
                return _without_frames(error)
            traceback.print_exc()
            frame = traceback.extract_tb(error.__traceback__)[-1]
            where = f"{frame.filename}:{frame.lineno}"
            return UsageError(f"the harness failed at {where}: {summarise(error)}")
        return None

    @staticmethod
    def _lost_device(result: Result, trouble: Exception | None) -> Result | JobError:
        if isinstance(trouble, UsageError):
            return JobError(str(trouble))
        result.timing = []
        result.cause(CauseId.GPU_UNAVAILABLE, "the GPU faulted under the reference's process", True)
        return result

    @staticmethod
    def _fair_share(job_run: JobRun) -> int:
        needs = (
            each.reference.peak_bytes + each.reference.weight_bytes + each.input_bytes
            for each in (run.runner.calibrated for run in job_run.runs)
        )
        return max(2 * max(needs, default=0), _LEAST_SHARE)

    def _progress(self, activity: str) -> None:
        self._server.send(Progress(activity))

    def _dismiss(self, workers: dict[Role, RemoteWorker]) -> dict[Role, Ending]:
        for worker in workers.values():
            worker.dismiss()
        for worker in workers.values():
            worker.await_exit()
        self._server.send(EndWorkers())
        return self._server.receive(WorkersEnded).endings

    def _tidy(self, job_run: JobRun, keep: bool) -> None:
        job_run.close()
        self._references.close(keep)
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


def run_judge(server: Channel, device_kind: str, timing_cores: list[int]) -> None:
    device = Device(device_kind)
    turns = Turns(gpu_uuid() if device.is_gpu else None, timing_cores)
    refusal = _open(device, turns)
    judge = Judge(server, device, turns)
    with contextlib.suppress(EOFError):
        while True:
            assignment = server.receive(Assignment)
            if isinstance(refusal, Result) and not assignment.job.candidate:
                server.send(Judged(JobError(refusal.causes[0].message), judge_is_spent=True))
            elif refusal:
                server.send(Judged(refusal, judge_is_spent=True))
            else:
                with turns.shared():
                    server.send(judge.take(assignment))
