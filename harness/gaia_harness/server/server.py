"""Takes jobs from the tool, and forks the processes that carry them out.

PyTorch is imported once, in this process. It never touches CUDA and starts no thread, so that a
fork of it is as good as a fresh interpreter.
"""

import contextlib
import functools
import gc
import os
import re
import select
import signal
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from ..common import processes
from ..common.channel import Channel, clip
from ..common.codec import MalformedMessage, Message
from ..common.compilers import CompilerWatch
from ..common.device import seed_everything
from ..common.job import Job
from ..common.judge_messages import (
    Assignment,
    Ending,
    EndWorkers,
    Judged,
    Progress,
    RetryWithoutEdge,
    WorkersEnded,
)
from ..common.result import JobError, Result
from ..common.tool_messages import JobFinished, JobProgress, Setup, Submission
from ..common.vocabulary import CauseId, Role
from ..judge.judge import run_judge
from ..judge.machine_faults import disk_full, is_lack_of_room
from ..problems.source_view import SourceView
from .confinement import Confinement, landlock_abi
from .host_memory import memory_limit, oom_kills
from .memory_broker import MemoryBroker
from .output_tail import OutputTail
from .worker_home import WorkerHome

_TICK_SECONDS = 0.25

# Takes the channel to the judge, the job, the role, the kind of device and the folder for caches.
WorkerMain = Callable[[Channel, Job, Role, str, Path], None]


@dataclass(eq=False)
class Child:
    pid: int
    channel: Channel

    def close(self) -> None:
        self.channel.close()


@dataclass(eq=False)
class WorkerChild(Child):
    output: OutputTail
    broker: MemoryBroker | None
    earlier_oom_kills: int

    def close(self) -> None:
        super().close()
        self.output.close()
        if self.broker:
            self.broker.close()

    def end(self) -> Ending:
        remains = processes.end_child(self.pid)
        printed = self.output.text()
        self.close()
        saw_oom_kill = oom_kills() > self.earlier_oom_kills
        return Ending(
            remains.exit_code, printed, saw_oom_kill, remains.peak_bytes > memory_limit() / 2
        )


@dataclass(eq=False)
class OpenJob:
    """A job from its submission to its result."""

    number: int
    job: Job
    workers: dict[Role, WorkerChild] = field(default_factory=dict)
    build_deadline: float = 0
    build_watch: CompilerWatch | None = None  # while it builds
    build_timed_out: bool = False
    was_compiling: bool = False
    # Edges on which the reference faulted the GPU in earlier attempts.
    faulting_edges: list[str] = field(default_factory=list)


@dataclass(eq=False)
class GpuLane:
    """One GPU: its judge, the job that holds it, and those that are building or waiting."""

    gpu: str
    view_root: Path  # the same for every job, as a warm reference remembers its __file__
    judge: Child | None = None
    running: OpenJob | None = None
    queue: list[OpenJob] = field(default_factory=list)

    @property
    def open_jobs(self) -> list[OpenJob]:
        return [*self.queue, self.running] if self.running else list(self.queue)

    @property
    def workers(self) -> list[WorkerChild]:
        return [worker for open_job in self.open_jobs for worker in open_job.workers.values()]


class Server:
    def __init__(self, tool: Channel, setup: Setup, run_worker: WorkerMain) -> None:
        self._tool, self._run_worker = tool, run_worker
        self._accepting = True
        self._device = setup.device
        self._confinement = Confinement(setup.confine, landlock_abi())
        self._timing_cores = processes.reserve_timing_cores()
        self._lanes = [
            GpuLane(gpu, setup.work / f"judge-{number}" / "files")
            for number, gpu in enumerate(setup.gpus)
        ]
        tool.edit_text = functools.partial(_for_the_user, setup.work.resolve())

    def run(self) -> None:
        while True:
            self._accept_jobs()
            for lane in self._lanes:
                self._serve_workers(lane)
                self._hear_judge(lane)
                self._watch_builds(lane)
                self._dispatch(lane)
            if not self._accepting and not any(lane.open_jobs for lane in self._lanes):
                break
            select.select(self._awaited(), [], [], _TICK_SECONDS)
        processes.end_children_except(set())

    def _awaited(self) -> list[Channel | OutputTail | MemoryBroker]:
        awaited: list[Channel | OutputTail | MemoryBroker] = [self._tool] if self._accepting else []
        for lane in self._lanes:
            awaited += [lane.judge.channel] if lane.judge else []
            awaited += [
                job.workers[Role.CANDIDATE].channel for job in lane.queue if job.build_watch
            ]
            awaited += [worker.output for worker in lane.workers]
            awaited += [worker.broker for worker in lane.workers if worker.broker]
        return awaited

    def _children(self) -> list[Child]:
        workers = [worker for lane in self._lanes for worker in lane.workers]
        return [*workers, *(lane.judge for lane in self._lanes if lane.judge)]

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
            self._tool.close()
            ours.close()
            for child in self._children():
                child.close()
            theirs.edit_text = clip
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

    def _start_worker(self, lane: GpuLane, job: Job, role: Role) -> WorkerChild:
        home, output, kills = WorkerHome(job, role), OutputTail(), oom_kills()
        is_confined = role is Role.CANDIDATE and self._confinement.is_in_force
        broker = MemoryBroker() if is_confined and self._device == "cpu" else None

        def work(channel: Channel) -> None:
            output.redirect()
            if broker:
                broker.rely_on()
            home.move_in(self._confinement)
            self._run_worker(channel, job, role, self._device, home.caches)

        child = self._fork(lane, work)
        return WorkerChild(child.pid, child.channel, output, broker, kills)

    def _enqueue(self, lane: GpuLane, open_job: OpenJob) -> None:
        job = open_job.job
        lane.queue.append(open_job)
        try:
            self._judge_of(lane)
            for role in job.roles:
                open_job.workers[role] = self._start_worker(lane, job, role)
        except OSError as error:
            return self._finish(lane, open_job, _failed_start(job, error))
        if candidate := open_job.workers.get(Role.CANDIDATE):
            limit = job.options.build_timeout
            open_job.build_watch = CompilerWatch(candidate.pid, job, Role.CANDIDATE, limit)
            open_job.build_deadline = time.monotonic() + limit
        self._tool.send(JobProgress(open_job.number, "building"))

    def _serve_workers(self, lane: GpuLane) -> None:
        for worker in lane.workers:
            worker.output.drain()
            if worker.broker:
                worker.broker.answer(lane.judge.pid if lane.judge else 0)

    def _watch_builds(self, lane: GpuLane) -> None:
        """A build is over when its worker speaks or dies. What it says is for the judge."""
        for open_job in lane.queue:
            if (watch := open_job.build_watch) is None:
                continue
            worker = open_job.workers[Role.CANDIDATE]
            if select.select([worker.channel], [], [], 0)[0] or not processes.is_alive(worker.pid):
                open_job.build_watch = None
                continue
            watch.look()
            if time.monotonic() > open_job.build_deadline:
                os.kill(worker.pid, signal.SIGKILL)
                open_job.build_watch = None
                open_job.build_timed_out, open_job.was_compiling = True, watch.is_compiling

    def _dispatch(self, lane: GpuLane) -> None:
        open_job = next((open_job for open_job in lane.queue if not open_job.build_watch), None)
        if lane.running or open_job is None:
            return
        job = open_job.job
        try:
            SourceView(lane.view_root, job, [job.reference_sources]).lay_out()
            judge = self._judge_of(lane)
        except OSError as error:
            return self._finish(lane, open_job, _failed_start(job, error))
        lane.queue.remove(open_job)
        lane.running = open_job
        assignment = Assignment(
            job,
            {role: worker.pid for role, worker in open_job.workers.items()},
            open_job.build_timed_out,
            open_job.faulting_edges,
            open_job.was_compiling,
            self._confinement.is_in_force,
            lane.view_root,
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
        except MalformedMessage as error:
            self._end_judge(lane)
            if lane.running:
                self._finish(lane, lane.running, JobError(f"the result was unusable: {error}"))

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
        return processes.end_child(judge.pid).exit_code

    def _end_workers(self, open_job: OpenJob) -> dict[Role, Ending]:
        endings = {role: worker.end() for role, worker in open_job.workers.items()}
        open_job.workers.clear()
        processes.end_children_except({child.pid for child in self._children()})
        return endings

    def _finish(self, lane: GpuLane, open_job: OpenJob, result: Result | JobError) -> None:
        self._end_workers(open_job)
        if open_job is lane.running:
            lane.running = None
        else:
            lane.queue.remove(open_job)
        if isinstance(result, Result):
            result.settings["confinement"] = self._confinement.describe()
        self._tool.send(JobFinished(open_job.number, result))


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
    sys.dont_write_bytecode = True
    # Seeding imports NumPy's generators: once here, rather than in every fork.
    seed_everything(0)
    # Collections in the forks then skip PyTorch's own objects, and copy none of their pages.
    gc.freeze()
    processes.adopt_orphans()
    Server(tool, setup, run_worker).run()
