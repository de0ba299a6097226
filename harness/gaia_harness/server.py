"""Takes jobs from the tool, and forks the processes that carry them out.

PyTorch is imported once, here. This process never touches CUDA and starts no thread, so that a
fork of it is as good as a fresh interpreter.
"""

import contextlib
import os
import select
import shutil
import signal
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from . import processes
from .channel import Channel, Message
from .job import Job
from .result import Result, summarise

_TICK_SECONDS = 0.5


@dataclass(eq=False)
class Child:
    pid: int
    channel: Channel


@dataclass(eq=False)
class Task:
    request: Message
    job: Job
    workers: dict[str, Child] = field(default_factory=dict)
    build_deadline: float = 0
    built: bool = False
    build_timed_out: bool = False
    # Edges on which the reference faulted the GPU in earlier attempts.
    faulting_edges: list[str] = field(default_factory=list)


@dataclass(eq=False)
class Slot:
    """One GPU: its judge, the task that holds it, and those that are building or waiting."""

    gpu: str
    core: int
    judge: Child | None = None
    running: Task | None = None
    queue: list[Task] = field(default_factory=list)

    @property
    def tasks(self) -> list[Task]:
        return [*self.queue, self.running] if self.running else list(self.queue)


class Server:
    def __init__(self, tool: Channel, setup: Message) -> None:
        self._tool = tool
        self._accepting = True
        self._device: str = setup["device"]
        self._work = Path(setup["work"])
        cores = processes.timing_cores(len(setup["gpus"]))
        processes.keep_off(cores)
        self._slots = [Slot(gpu, core) for gpu, core in zip(setup["gpus"], cores, strict=True)]

    def run(self) -> None:
        while True:
            self._accept_jobs()
            for slot in self._slots:
                self._hear_judge(slot)
                self._watch_builds(slot)
                self._dispatch(slot)
            if not self._accepting and not any(slot.tasks for slot in self._slots):
                break
            select.select(self._awaited(), [], [], _TICK_SECONDS)
        processes.end_children_except(set())

    def _awaited(self) -> list[Channel]:
        channels = [self._tool] if self._accepting else []
        for slot in self._slots:
            channels += [slot.judge.channel] if slot.judge else []
            channels += [task.workers["candidate"].channel for task in slot.queue if not task.built]
        return channels

    def _children(self) -> list[Child]:
        tasks = [task for slot in self._slots for task in slot.tasks]
        workers = [worker for task in tasks for worker in task.workers.values()]
        return workers + [slot.judge for slot in self._slots if slot.judge]

    def _accept_jobs(self) -> None:
        try:
            while self._accepting and (request := self._tool.poll(0)) is not None:
                slot = min(self._slots, key=lambda slot: len(slot.tasks))
                self._enqueue(slot, Task(request, Job.parse(request)))
        except EOFError:
            self._accepting = False

    def _fork(self, slot: Slot, main: Callable[[Channel], None]) -> Child:
        ours, theirs = Channel.pair()

        def start() -> None:
            for channel in (self._tool, ours, *(child.channel for child in self._children())):
                channel.close()
            if self._device == "cpu" or slot.gpu:
                os.environ["CUDA_VISIBLE_DEVICES"] = "" if self._device == "cpu" else slot.gpu
            main(theirs)

        pid = processes.fork(start)
        theirs.close()
        return Child(pid, ours)

    def _judge_of(self, slot: Slot) -> Child:
        from .judge import run_judge

        if slot.judge is None:
            slot.judge = self._fork(slot, lambda channel: run_judge(channel, self._device))
        return slot.judge

    def _start_worker(self, slot: Slot, job: Job, role: str) -> Child:
        from .worker import run_worker

        shutil.rmtree(job.logs(role), ignore_errors=True)
        job.logs(role).mkdir(parents=True)
        # Baselines share their caches, so that Inductor compiles each reference once.
        caches = job.extensions.parent if role == "candidate" else self._work / "baseline-build"
        return self._fork(
            slot, lambda channel: run_worker(channel, job, role, self._device, caches)
        )

    def _enqueue(self, slot: Slot, task: Task) -> None:
        self._judge_of(slot)
        slot.queue.append(task)
        for role in task.job.roles:
            task.workers[role] = self._start_worker(slot, task.job, role)
        task.built = not task.workers
        task.build_deadline = time.monotonic() + task.job.options.build_timeout
        self._tool.send({"job": task.request["job"], "progress": "building"})

    def _watch_builds(self, slot: Slot) -> None:
        """A build is over when its worker speaks or dies. What it says is for the judge."""
        for task in slot.queue:
            if task.built:
                continue
            worker = task.workers["candidate"]
            if select.select([worker.channel], [], [], 0)[0] or not processes.is_alive(worker.pid):
                task.built = True
            elif time.monotonic() > task.build_deadline:
                os.kill(worker.pid, signal.SIGKILL)
                task.built = task.build_timed_out = True

    def _dispatch(self, slot: Slot) -> None:
        task = next((task for task in slot.queue if task.built), None)
        if slot.running or task is None:
            return
        judge = self._judge_of(slot)
        slot.queue.remove(task)
        slot.running = task
        assignment = {
            **task.request,
            "pids": {role: worker.pid for role, worker in task.workers.items()},
            "core": slot.core,
            "build_timed_out": task.build_timed_out,
            "faulting_edges": task.faulting_edges,
        }
        # A judge that has just died is noticed when its channel is read.
        with contextlib.suppress(ConnectionError):
            judge.channel.send(assignment, [w.channel.fileno() for w in task.workers.values()])

    def _hear_judge(self, slot: Slot) -> None:
        try:
            while slot.judge and (message := slot.judge.channel.poll(0)) is not None:
                self._obey(slot, slot.judge, message)
        except EOFError:
            code = self._end_judge(slot)
            if slot.running:
                self._finish(slot, slot.running, _lost_judge(slot.running.job, code))

    def _obey(self, slot: Slot, judge: Child, message: Message) -> None:
        task = slot.running
        assert task is not None
        if "progress" in message:
            self._tool.send({"job": task.request["job"], "progress": message["progress"]})
        elif "end_workers" in message:
            codes = self._end_workers(task)
            with contextlib.suppress(ConnectionError):
                judge.channel.send(codes)
        elif "faulting_edge" in message:
            self._end_judge(slot)
            self._end_workers(task)
            task.faulting_edges.append(message["faulting_edge"])
            slot.running = None
            self._enqueue(slot, task)
        else:
            if message["spent"]:
                self._end_judge(slot)
            self._finish(slot, task, message["result"])

    def _end_judge(self, slot: Slot) -> int:
        judge, slot.judge = slot.judge, None
        assert judge is not None
        judge.channel.close()
        return processes.end_child(judge.pid)

    def _end_workers(self, task: Task) -> dict[str, int]:
        codes = {role: processes.end_child(worker.pid) for role, worker in task.workers.items()}
        for worker in task.workers.values():
            worker.channel.close()
        task.workers.clear()
        processes.end_children_except({child.pid for child in self._children()})
        return codes

    def _finish(self, slot: Slot, task: Task, result: Message) -> None:
        self._end_workers(task)
        slot.running = None
        self._tool.send({"job": task.request["job"], "result": result})


def _lost_judge(job: Job, code: int) -> Message:
    if code == -signal.SIGALRM:
        return {
            "error": f"the reference {job.reference} did not finish a step within "
            f"{job.options.timeout:g} s; --timeout sets that limit"
        }
    ending = f"the process that runs the reference {job.reference} {processes.describe_exit(code)}"
    if code != -signal.SIGKILL:
        return {"error": ending}
    result = Result()
    result.cause("out-of-memory", f"{ending}, as happens when the host runs out of memory", True)
    return result.as_message()


def serve(descriptor: int) -> int:
    tool = Channel.adopt(descriptor)
    setup = tool.receive()
    # Poisoning free blocks relies on the allocator's default backend.
    for name in ("PYTORCH_CUDA_ALLOC_CONF", "PYTORCH_ALLOC_CONF"):
        os.environ.pop(name, None)
    try:
        import torch  # noqa: F401
    except Exception as error:
        problem = f"{sys.executable} cannot import PyTorch ({summarise(error)})"
        tool.send({"fatal": f"{problem}; name a Python that can with --python"})
        return 2
    from . import judge, worker  # noqa: F401 (once, rather than in every fork)

    sys.dont_write_bytecode = True
    processes.adopt_orphans()
    Server(tool, setup).run()
    return 0
