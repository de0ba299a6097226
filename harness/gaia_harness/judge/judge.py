"""The process that holds the references and decides. It never imports a candidate.

A GPU has one or several, and each stays from job to job.
"""

import contextlib
import gc
import traceback
import uuid
from dataclasses import replace

import torch

from ..common.channel import Channel
from ..common.device import Device, is_out_of_memory
from ..common.errors import UsageError, summarise
from ..common.job import Job
from ..common.judge_messages import (
    Assignment,
    Ending,
    EndWorkers,
    Judged,
    MemoryUse,
    Progress,
    RetryWithoutEdge,
    Studied,
    Study,
    WorkersEnded,
)
from ..common.result import Cause, JobError, Result
from ..common.vocabulary import CauseId, Need, Role
from ..problems.formats import open_problem
from ..problems.source_view import SourceView
from ..problems.workloads import choose_workloads
from ..reference.cache import ReferenceCache
from ..reference.calibration import CalibratedReference
from .failures import report_shortage, report_worker_failure
from .gate_one import FaultingEdge
from .job_run import JobRun
from .machine_faults import exclusive_gpu
from .memory_use import MemoryWatch
from .remote_worker import RemoteWorker, WorkerFailure
from .turns import Turns

_LEAST_SHARE = 1 << 30

Reply = Judged | Studied | RetryWithoutEdge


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
        with turns.holding(Need.CONTEXT):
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

    def answer(self, request: Assignment | Study) -> Reply:
        job = request.job
        SourceView(request.view_root, job, [job.reference_sources]).activate()
        return self._study(request) if isinstance(request, Study) else self._take(request)

    def _take(self, assignment: Assignment) -> Judged | RetryWithoutEdge:
        job = assignment.job
        channels = map(Channel.adopt, self._server.take_descriptors())
        workers = {
            role: RemoteWorker(role, pid, channel, job, self._turns)
            for (role, pid), channel in zip(assignment.pids.items(), channels, strict=True)
        }
        watch = MemoryWatch(self._device)
        job_run = JobRun(assignment, workers, self._references, self._turns, self._progress)
        trouble = self._attempt(job_run)
        if isinstance(trouble, FaultingEdge):
            return RetryWithoutEdge(str(trouble))
        is_short = trouble is not None and _is_shortage(trouble)
        memory = (
            _memory_use(watch, job_run, workers, is_short) if self._device.is_usable() else None
        )
        endings = self._dismiss(workers)
        if not self._device.is_usable():
            return Judged(self._lost_device(job_run.result, trouble), judge_is_spent=True)
        share, branches = self._fair_share(job_run), job_run.baseline_branches
        job_run.close()
        self._tidy(keep=not is_short)
        result, is_spent = job_run.result, self._references.is_tainted
        if isinstance(trouble, UsageError):
            return Judged(JobError(str(trouble)), is_spent, memory)
        if isinstance(trouble, WorkerFailure):
            result.timing = []
            trouble.was_compiling |= assignment.was_compiling
            ending = endings[trouble.role]
            report_worker_failure(result, assignment, trouble, ending, self._device, share)
        elif trouble:
            report_shortage(result, self._device, "the reference")
        return Judged(result, is_spent, memory, branches)

    def _study(self, request: Study) -> Studied:
        watch, is_short = MemoryWatch(self._device), False
        try:
            with self._device.limited_to(request.most_bytes):
                workloads = self._calibrate(request.job)
        except Exception as error:
            # The job meets the same error, and reports it.
            workloads, is_short = [], is_out_of_memory(error)
        if not self._device.is_usable():
            return Studied(None, judge_is_spent=True)
        memory = watch.use(workloads, is_short)
        workloads.clear()
        self._tidy(keep=not memory.was_short)
        return Studied(memory, self._references.is_tainted)

    def _calibrate(self, job: Job) -> list[CalibratedReference]:
        problem = open_problem(job.reference)
        workloads = choose_workloads(problem.workloads(), job.options.workload)
        self._references.open(job, problem)
        calibrated = []
        for workload in workloads:
            self._turns.give_way()
            calibrated.append(self._references.calibrated(workload, is_flat=False))
        return calibrated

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
        """Ends the job's share of the GPU. Freeing memory is slow, and runs no kernel."""
        for worker in workers.values():
            worker.dismiss()
        # One that does not answer may still have kernels running.
        is_at_rest = all(worker.is_responsive or not worker.has_turn for worker in workers.values())
        self._turns.hold(Need.NOTHING if is_at_rest else Need.SHARE)
        for worker in workers.values():
            worker.await_exit()
        self._server.send(EndWorkers())
        endings = self._server.receive(WorkersEnded).endings
        self._turns.hold(Need.NOTHING)
        return endings

    def _tidy(self, keep: bool) -> None:
        self._references.close(keep)
        gc.collect()
        self._device.release_cache()


def _memory_use(
    watch: MemoryWatch, job_run: JobRun, workers: dict[Role, RemoteWorker], is_short: bool
) -> MemoryUse:
    runners = [run.runner for run in job_run.runs]
    is_short |= any(runner.memory_is_short for runner in runners)
    is_short |= any(worker.has_run_out_of_memory for worker in workers.values())
    is_complete = len(runners) == len(job_run.result.workloads)
    return watch.use([runner.calibrated for runner in runners if is_complete], is_short)


def _is_shortage(trouble: Exception) -> bool:
    return (
        trouble.out_of_memory if isinstance(trouble, WorkerFailure) else is_out_of_memory(trouble)
    )


def _without_frames(error: Exception) -> Exception:
    """The frames of a traceback would keep their tensors alive."""
    error.__context__ = error.__cause__ = None
    return error.with_traceback(None)


def _refuse(request: Assignment | Study, refusal: Result | JobError) -> Reply:
    if isinstance(request, Study):
        return Studied(None, judge_is_spent=True)
    if isinstance(refusal, Result) and not request.job.candidate:
        refusal = JobError(refusal.causes[0].message)
    return Judged(refusal, judge_is_spent=True)


def run_judge(server: Channel, device_kind: str, timing_cores: list[int]) -> None:
    device = Device(device_kind)
    gpu = device.uuid()
    turns = Turns(gpu, timing_cores)
    refusal = _open(device, turns)
    judge = Judge(server, device, turns)
    with contextlib.suppress(EOFError):
        while True:
            request = server.receive(Assignment, Study)
            assert isinstance(request, Assignment | Study)
            if refusal:
                reply: Reply = _refuse(request, refusal)
            else:
                with turns.holding(Need.SHARE):
                    reply = judge.answer(request)
            if isinstance(reply, Judged) and gpu:
                reply = replace(reply, gpu=f"GPU-{uuid.UUID(gpu)}")
            server.send(reply)
