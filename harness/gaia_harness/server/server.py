"""Takes jobs from the tool, and forks the processes that carry them out.

PyTorch is imported once, in this process. It never touches CUDA and starts no thread, so that a
fork of it is as good as a fresh interpreter.
"""

import contextlib
import functools
import gc
import itertools
import re
import select
import signal
from pathlib import Path

from ..common import processes
from ..common.channel import Channel
from ..common.codec import MalformedMessage, Message
from ..common.device import seed_everything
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
from ..common.preloading import preload_triton
from ..common.result import JobError, Result
from ..common.vocabulary import CauseId, Role
from ..judge.machine_faults import disk_full, is_lack_of_room
from ..problems.source_view import SourceView
from .capacity import capacity_here
from .children import Child, WorkerChild
from .memory_broker import MemoryBroker
from .open_job import OpenJob
from .output_tail import OutputTail
from .schedule import Gpu, Seat, choose_gpu_for
from .starter import Starter, WorkerMain
from .tool_messages import JobFinished, JobProgress, Setup, Submission

_TICK_SECONDS = 0.25


class Server:
    def __init__(self, tool: Channel, setup: Setup, run_worker: WorkerMain) -> None:
        self._tool, self._is_batch = tool, setup.is_batch
        self._accepting = True
        judges = capacity_here(setup).judges
        self._start = Starter(setup, run_worker, self._let_go)
        views = (setup.work / f"judge-{number}" / "files" for number in itertools.count())
        self._gpus = [Gpu(name, [Seat(next(views)) for _ in range(judges)]) for name in setup.gpus]
        tool.edit_text = functools.partial(_for_the_user, setup.work.resolve())

    def run(self) -> None:
        while True:
            self._accept_jobs()
            for gpu in self._gpus:
                self._serve_workers(gpu)
                for seat in gpu.seats:
                    self._hear_judge(gpu, seat)
                for open_job in gpu.queue:
                    open_job.watch_build()
                while taken := gpu.take_next():
                    self._begin_task(gpu, taken)
            if not self._accepting and not any(gpu.open_jobs for gpu in self._gpus):
                break
            select.select(self._awaited(), [], [], _TICK_SECONDS)
        processes.end_children_except(set())

    def _judges(self) -> list[Child]:
        return [seat.judge for gpu in self._gpus for seat in gpu.seats if seat.judge]

    def _open_jobs(self) -> list[OpenJob]:
        return [open_job for gpu in self._gpus for open_job in gpu.open_jobs]

    def _workers(self) -> list[WorkerChild]:
        return [worker for open_job in self._open_jobs() for worker in open_job.workers.values()]

    def _children(self) -> list[Child]:
        nurseries = (gpu.nursery for gpu in self._gpus if gpu.nursery)
        return [*self._workers(), *self._judges(), *nurseries]

    def _let_go(self) -> None:
        self._tool.close()
        for child in self._children():
            child.close()

    def _awaited(self) -> list[Channel | OutputTail | MemoryBroker]:
        awaited: list[Channel | OutputTail | MemoryBroker] = [self._tool] if self._accepting else []
        awaited += [judge.channel for judge in self._judges()]
        awaited += [j.workers[Role.CANDIDATE].channel for j in self._open_jobs() if j.build_watch]
        awaited += [worker.output for worker in self._workers()]
        awaited += [worker.broker for worker in self._workers() if worker.broker]
        return awaited

    def _accept_jobs(self) -> None:
        try:
            while self._accepting and (submission := self._tool.poll(0, Submission)) is not None:
                open_job = OpenJob(submission.job, submission.as_job())
                self._enqueue(choose_gpu_for(open_job, self._gpus), open_job)
        except EOFError:
            self._accepting = False

    def _judge_of(self, gpu: Gpu, seat: Seat) -> Child:
        if seat.judge is None:
            seat.judge = self._start.judge(gpu, seat)
        return seat.judge

    def _enqueue(self, gpu: Gpu, open_job: OpenJob) -> None:
        job = open_job.job
        gpu.queue.append(open_job)
        try:
            # It opens the device while the candidate builds.
            if not any(seat.judge for seat in gpu.seats):
                self._judge_of(gpu, gpu.seats[0])
            if self._is_batch and job.options.baseline == "inductor" and not gpu.nursery:
                gpu.nursery = self._start.nursery(gpu)
            if job.candidate:
                open_job.workers[Role.CANDIDATE] = self._start.worker(gpu, job, Role.CANDIDATE)
        except OSError as error:
            gpu.queue.remove(open_job)
            return self._finish(gpu, open_job, _failed_start(job, error))
        open_job.begin_build()
        self._tool.send(JobProgress(open_job.number, "building"))

    @staticmethod
    def _serve_workers(gpu: Gpu) -> None:
        judges = {s.task.open_job: s.judge.pid for s in gpu.seats if s.task and s.judge}
        for open_job in gpu.open_jobs:
            for worker in open_job.workers.values():
                worker.output.drain()
                if worker.broker:
                    worker.broker.answer(judges.get(open_job, 0))

    def _begin_task(self, gpu: Gpu, seat: Seat) -> None:
        task = seat.task
        assert task is not None
        open_job, job = task.open_job, task.open_job.job
        if task.is_alone:
            # An idle judge holds memory too.
            for other in gpu.seats:
                if other is not seat and other.judge:
                    self._end_judge(other)
        try:
            SourceView(seat.view_root, job, [job.reference_sources]).lay_out()
            judge = self._judge_of(gpu, seat)
            if job.candidate and not task.is_study:
                open_job.workers[Role.BASELINE] = self._start.worker(
                    gpu, job, Role.BASELINE, task.baseline_has_one_queue
                )
        except OSError as error:
            return self._end_task(gpu, seat, _failed_start(job, error))
        # A judge that has just died is noticed when its channel is read.
        with contextlib.suppress(ConnectionError):
            if task.is_study:
                most_bytes = None if task.is_alone else int(task.claim)
                return judge.channel.send(Study(job, seat.view_root, most_bytes))
            assignment = Assignment(
                job,
                {role: worker.pid for role, worker in open_job.workers.items()},
                open_job.build_timed_out,
                open_job.faulting_edges,
                open_job.was_compiling,
                self._start.confinement.is_in_force,
                seat.view_root,
            )
            judge.channel.send(assignment, [w.channel.fileno() for w in open_job.workers.values()])

    def _hear_judge(self, gpu: Gpu, seat: Seat) -> None:
        expected = (Progress, EndWorkers, RetryWithoutEdge, Judged, Studied)
        try:
            while seat.judge and (message := seat.judge.channel.poll(0, *expected)) is not None:
                self._obey(gpu, seat, seat.judge, message)
        except EOFError:
            code = self._end_judge(seat)
            if seat.task:
                self._end_task(gpu, seat, _lost_judge(seat.task.open_job.job, code))
        except MalformedMessage as error:
            self._end_judge(seat)
            if seat.task:
                self._end_task(gpu, seat, JobError(f"the result was unusable: {error}"))

    def _obey(self, gpu: Gpu, seat: Seat, judge: Child, message: Message) -> None:
        assert seat.task is not None
        open_job = seat.task.open_job
        match message:
            case Progress():
                self._tool.send(JobProgress(open_job.number, message.activity))
            case EndWorkers():
                ended = WorkersEnded(self._end_workers(open_job))
                with contextlib.suppress(ConnectionError):
                    judge.channel.send(ended)
            case RetryWithoutEdge():
                self._end_judge(seat)
                seat.task = None
                open_job.faulting_edges.append(message.edge)
                self._start_again(gpu, open_job)
            case Studied():
                if message.judge_is_spent:
                    self._end_judge(seat)
                gpu.learn(seat.task, message.memory)
                seat.task = None
            case Judged():
                if message.judge_is_spent:
                    self._end_judge(seat)
                gpu.uuid = message.gpu or gpu.uuid
                self._end_task(gpu, seat, message.result, message.memory, message.baseline_branches)

    def _end_task(
        self,
        gpu: Gpu,
        seat: Seat,
        result: Result | JobError,
        memory: MemoryUse | None = None,
        baseline_branches: bool | None = None,
    ) -> None:
        task, seat.task = seat.task, None
        assert task is not None
        gpu.learn(task, memory, baseline_branches)
        if task.is_study:
            return
        if gpu.is_spoilt(task, result, memory):
            # What it has calibrated while memory was short must serve no other job.
            if seat.judge:
                self._end_judge(seat)
            task.open_job.must_be_alone = True
            self._start_again(gpu, task.open_job)
        else:
            self._finish(gpu, task.open_job, result)

    @staticmethod
    def _end_judge(seat: Seat) -> int:
        judge, seat.judge = seat.judge, None
        assert judge is not None
        seat.warm.clear()
        judge.channel.close()
        return processes.end_child(judge.pid).exit_code

    def _end_workers(self, open_job: OpenJob) -> dict[Role, Ending]:
        endings = {role: worker.end() for role, worker in open_job.workers.items()}
        open_job.workers.clear()
        processes.end_children_except({child.pid for child in self._children()})
        return endings

    def _start_again(self, gpu: Gpu, open_job: OpenJob) -> None:
        self._end_workers(open_job)
        self._enqueue(gpu, open_job)

    def _finish(self, gpu: Gpu, open_job: OpenJob, result: Result | JobError) -> None:
        self._end_workers(open_job)
        if isinstance(result, Result):
            result.settings["confinement"] = self._start.confinement.describe()
        self._tool.send(JobFinished(open_job.number, result, gpu.uuid))


def _for_the_user(work: Path, text: str) -> str:
    """Names the user's files in place of their copies. The tool takes no lone surrogate."""
    own_folder = rf"{re.escape(str(work))}/(\d+/\w+-home|judge-\d+)"
    text = re.sub(rf"{own_folder}/(files(?=/)|extensions/)", "", text)
    return text.encode(errors="backslashreplace").decode()


def _failed_start(job: Job, error: OSError) -> Result | JobError:
    if is_lack_of_room(error):
        return Result(causes=[disk_full(job)])
    return JobError(f"the job could not be started: {error}")


def _lost_judge(job: Job, code: int) -> Result | JobError:
    if code == -signal.SIGALRM:
        return JobError(
            f"the reference {job.reference} did not finish a step within "
            f"{job.options.timeout:g} s; --timeout sets that limit"
        )
    ending = f"the process that runs the reference {job.reference} {processes.describe_exit(code)}"
    if code != -signal.SIGKILL:
        return JobError(ending)
    result = Result()
    message = f"{ending}, as happens when the host runs out of memory; free some, and try again"
    result.cause(CauseId.OUT_OF_MEMORY, message, True)
    return result


def serve(tool: Channel, setup: Setup, run_worker: WorkerMain) -> None:
    """Returns once the tool has closed its end, and every job is done."""
    # Seeding imports NumPy's generators: once here, rather than in every fork.
    seed_everything(0)
    if setup.is_batch and setup.device == "cuda":
        preload_triton()
    # Collections in the forks then skip PyTorch's own objects, and copy none of their pages.
    gc.freeze()
    processes.adopt_orphans()
    Server(tool, setup, run_worker).run()
