"""Takes jobs from the tool, and forks the processes that carry them out.

PyTorch is imported once, in this process. It never touches CUDA and starts no thread, so that a
fork of it is as good as a fresh interpreter.
"""

import contextlib
import gc
import os
import select
import shutil
import signal
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from ..common import processes
from ..common.channel import Channel
from ..common.codec import Message
from ..common.device import seed_everything
from ..common.job import Job
from ..common.judge_messages import (
    Assignment,
    EndWorkers,
    Judged,
    Progress,
    RetryWithoutEdge,
    WorkersEnded,
)
from ..common.result import JobError, Result
from ..common.tool_messages import JobFinished, JobProgress, Setup, Submission
from ..common.vocabulary import CauseId, Role
from .judge import run_judge

_TICK_SECONDS = 0.5

# Takes the channel to the judge, the job, the role, the kind of device and the folder for caches.
WorkerMain = Callable[[Channel, Job, Role, str, Path], None]


@dataclass(eq=False)
class Child:
    pid: int
    channel: Channel


@dataclass(eq=False)
class OpenJob:
    """A job from its submission to its result."""

    number: int
    job: Job
    workers: dict[Role, Child] = field(default_factory=dict)
    build_deadline: float = 0
    built: bool = False
    build_timed_out: bool = False
    # Edges on which the reference faulted the GPU in earlier attempts.
    faulting_edges: list[str] = field(default_factory=list)


@dataclass(eq=False)
class GpuLane:
    """One GPU: its judge, the job that holds it, and those that are building or waiting."""

    gpu: str
    judge: Child | None = None
    running: OpenJob | None = None
    queue: list[OpenJob] = field(default_factory=list)

    @property
    def open_jobs(self) -> list[OpenJob]:
        return [*self.queue, self.running] if self.running else list(self.queue)


class Server:
    def __init__(self, tool: Channel, setup: Setup, run_worker: WorkerMain) -> None:
        self._tool, self._run_worker = tool, run_worker
        self._accepting = True
        self._device = setup.device
        self._work = setup.work
        self._timing_cores = processes.reserve_timing_cores()
        self._lanes = [GpuLane(gpu) for gpu in setup.gpus]

    def run(self) -> None:
        while True:
            self._accept_jobs()
            for lane in self._lanes:
                self._hear_judge(lane)
                self._watch_builds(lane)
                self._dispatch(lane)
            if not self._accepting and not any(lane.open_jobs for lane in self._lanes):
                break
            select.select(self._awaited(), [], [], _TICK_SECONDS)
        processes.end_children_except(set())

    def _awaited(self) -> list[Channel]:
        channels = [self._tool] if self._accepting else []
        for lane in self._lanes:
            channels += [lane.judge.channel] if lane.judge else []
            channels += [
                open_job.workers[Role.CANDIDATE].channel
                for open_job in lane.queue
                if not open_job.built
            ]
        return channels

    def _children(self) -> list[Child]:
        open_jobs = [open_job for lane in self._lanes for open_job in lane.open_jobs]
        workers = [worker for open_job in open_jobs for worker in open_job.workers.values()]
        return workers + [lane.judge for lane in self._lanes if lane.judge]

    def _accept_jobs(self) -> None:
        try:
            while self._accepting and (submission := self._tool.poll(0, Submission)) is not None:
                lane = min(self._lanes, key=lambda lane: len(lane.open_jobs))
                self._enqueue(lane, OpenJob(submission.job, submission.as_job()))
        except EOFError:
            self._accepting = False

    def _fork(self, lane: GpuLane, main: Callable[[Channel], None]) -> Child:
        ours, theirs = Channel.pair()

        def start() -> None:
            for channel in (self._tool, ours, *(child.channel for child in self._children())):
                channel.close()
            if self._device == "cpu" or lane.gpu:
                os.environ["CUDA_VISIBLE_DEVICES"] = "" if self._device == "cpu" else lane.gpu
            main(theirs)

        pid = processes.fork(start)
        theirs.close()
        return Child(pid, ours)

    def _judge_of(self, lane: GpuLane) -> Child:
        if lane.judge is None:
            lane.judge = self._fork(
                lane, lambda channel: run_judge(channel, self._device, self._timing_cores)
            )
        return lane.judge

    def _start_worker(self, lane: GpuLane, job: Job, role: Role) -> Child:
        shutil.rmtree(job.logs(role), ignore_errors=True)
        job.logs(role).mkdir(parents=True)
        # Baselines share their caches, so that Inductor compiles each reference once.
        caches = job.extensions.parent if role is Role.CANDIDATE else self._work / "baseline-build"
        return self._fork(
            lane, lambda channel: self._run_worker(channel, job, role, self._device, caches)
        )

    def _enqueue(self, lane: GpuLane, open_job: OpenJob) -> None:
        self._judge_of(lane)
        lane.queue.append(open_job)
        for role in open_job.job.roles:
            open_job.workers[role] = self._start_worker(lane, open_job.job, role)
        open_job.built = not open_job.workers
        open_job.build_deadline = time.monotonic() + open_job.job.options.build_timeout
        self._tool.send(JobProgress(open_job.number, "building"))

    def _watch_builds(self, lane: GpuLane) -> None:
        """A build is over when its worker speaks or dies. What it says is for the judge."""
        for open_job in lane.queue:
            if open_job.built:
                continue
            worker = open_job.workers[Role.CANDIDATE]
            if select.select([worker.channel], [], [], 0)[0] or not processes.is_alive(worker.pid):
                open_job.built = True
            elif time.monotonic() > open_job.build_deadline:
                os.kill(worker.pid, signal.SIGKILL)
                open_job.built = open_job.build_timed_out = True

    def _dispatch(self, lane: GpuLane) -> None:
        open_job = next((open_job for open_job in lane.queue if open_job.built), None)
        if lane.running or open_job is None:
            return
        judge = self._judge_of(lane)
        lane.queue.remove(open_job)
        lane.running = open_job
        pids = {role: worker.pid for role, worker in open_job.workers.items()}
        assignment = Assignment(
            open_job.job, pids, open_job.build_timed_out, open_job.faulting_edges
        )
        # A judge that has just died is noticed when its channel is read.
        with contextlib.suppress(ConnectionError):
            judge.channel.send(assignment, [w.channel.fileno() for w in open_job.workers.values()])

    def _hear_judge(self, lane: GpuLane) -> None:
        expected = (Progress, EndWorkers, RetryWithoutEdge, Judged)
        try:
            while lane.judge and (message := lane.judge.channel.poll(0, *expected)) is not None:
                self._obey(lane, lane.judge, message)
        except EOFError:
            code = self._end_judge(lane)
            if lane.running:
                self._finish(lane, lane.running, _lost_judge(lane.running.job, code))

    def _obey(self, lane: GpuLane, judge: Child, message: Message) -> None:
        open_job = lane.running
        assert open_job is not None
        match message:
            case Progress():
                self._tool.send(JobProgress(open_job.number, message.activity))
            case EndWorkers():
                ended = WorkersEnded(self._end_workers(open_job))
                with contextlib.suppress(ConnectionError):
                    judge.channel.send(ended)
            case RetryWithoutEdge():
                self._end_judge(lane)
                self._end_workers(open_job)
                open_job.faulting_edges.append(message.edge)
                lane.running = None
                self._enqueue(lane, open_job)
            case Judged():
                if message.judge_is_spent:
                    self._end_judge(lane)
                self._finish(lane, open_job, message.result)

    def _end_judge(self, lane: GpuLane) -> int:
        judge, lane.judge = lane.judge, None
        assert judge is not None
        judge.channel.close()
        return processes.end_child(judge.pid)

    def _end_workers(self, open_job: OpenJob) -> dict[Role, int]:
        codes = {role: processes.end_child(worker.pid) for role, worker in open_job.workers.items()}
        for worker in open_job.workers.values():
            worker.channel.close()
        open_job.workers.clear()
        processes.end_children_except({child.pid for child in self._children()})
        return codes

    def _finish(self, lane: GpuLane, open_job: OpenJob, result: Result | JobError) -> None:
        self._end_workers(open_job)
        lane.running = None
        self._tool.send(JobFinished(open_job.number, result))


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
    result.cause(
        CauseId.OUT_OF_MEMORY, f"{ending}, as happens when the host runs out of memory", True
    )
    return result


def serve(tool: Channel, setup: Setup, run_worker: WorkerMain) -> None:
    """Returns once the tool has closed its end, and every job is done."""
    sys.dont_write_bytecode = True
    # Seeding imports NumPy's generators: once here, rather than in every fork.
    seed_everything(0)
    # Collections in the forks then skip PyTorch's own objects, and copy none of their pages.
    gc.freeze()
    processes.adopt_orphans()
    Server(tool, setup, run_worker).run()
