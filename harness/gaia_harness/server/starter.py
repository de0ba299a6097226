"""Forks the server's children. Each method raises OSError where there is no room for one."""

import os
from collections.abc import Callable
from pathlib import Path

from ..common import processes
from ..common.channel import Channel, clip
from ..common.job import Job
from ..common.preloading import preload_inductor
from ..common.vocabulary import Role
from ..judge.judge import run_judge
from .children import Child, WorkerChild
from .confinement import Confinement, landlock_abi
from .host import oom_kills
from .kept_files import baseline_folder
from .memory_broker import MemoryBroker
from .nursery import StartBaseline, order_baseline, run_nursery
from .output_tail import OutputTail, print_to
from .schedule import Gpu, Seat
from .tool_messages import Setup
from .worker_home import WorkerHome

# Takes the channel to the judge, the job, the role and the kind of device.
WorkerMain = Callable[[Channel, Job, Role, str], None]


class Starter:
    def __init__(self, setup: Setup, run_worker: WorkerMain, let_go: Callable[[], None]) -> None:
        """In a new child, `let_go` closes the descriptors that are the server's."""
        self._setup, self._run_worker, self._let_go = setup, run_worker, let_go
        self._timing_cores = processes.reserve_timing_cores()
        self.confinement = Confinement(setup.confine, landlock_abi())

    def judge(self, gpu: Gpu, seat: Seat) -> Child:
        def main(channel: Channel) -> None:
            _keep_to_one_queue()  # It is never timed.
            _build_references_in(seat.view_root.with_name("extensions"))
            run_judge(channel, self._setup.device, self._timing_cores)

        return self._fork(gpu, main)

    def nursery(self, gpu: Gpu) -> Child:
        def work(order: StartBaseline, channel: Channel, output: int) -> None:
            print_to(output)
            self._work(channel, order.job, Role.BASELINE, order.has_one_queue)

        load = preload_inductor if self._setup.device == "cuda" else lambda: None
        return self._fork(gpu, lambda channel: run_nursery(channel, load, work))

    def worker(self, gpu: Gpu, job: Job, role: Role, has_one_queue: bool = False) -> WorkerChild:
        WorkerHome(job, role).lay_out()
        output, kills = OutputTail(), oom_kills()
        is_confined = role is Role.CANDIDATE and self.confinement.is_in_force
        broker = MemoryBroker() if is_confined and self._setup.device == "cpu" else None

        def work(channel: Channel) -> None:
            print_to(os.dup(output.writing))
            output.close()
            if broker:
                broker.rely_on()
            self._work(channel, job, role, has_one_queue)

        is_compiled = role is Role.BASELINE and job.options.baseline == "inductor"
        order = StartBaseline(job, has_one_queue)
        child = self._order(gpu.nursery, order, output) if is_compiled and gpu.nursery else None
        child = child or self._fork(gpu, work)
        return WorkerChild(child.pid, child.channel, output, broker, kills)

    @staticmethod
    def _order(nursery: Child, order: StartBaseline, output: OutputTail) -> Child | None:
        ours, theirs = Channel.pair()
        pid = order_baseline(nursery, order, theirs, output.writing)
        theirs.close()
        if pid is None:
            ours.close()
            return None
        return Child(pid, ours)

    def _work(self, channel: Channel, job: Job, role: Role, has_one_queue: bool) -> None:
        channel.edit_text = clip
        if has_one_queue:
            _keep_to_one_queue()
        compiled = None
        if role is Role.BASELINE and self._setup.device == "cuda":
            compiled = baseline_folder(self._setup.work, job.reference_sources.digest)
        WorkerHome(job, role).move_in(self.confinement, compiled)
        self._run_worker(channel, job, role, self._setup.device)

    def _fork(self, gpu: Gpu, main: Callable[[Channel], None]) -> Child:
        ours, theirs = Channel.pair()
        is_cpu = self._setup.device == "cpu"

        def start() -> None:
            ours.close()
            self._let_go()
            theirs.edit_text = clip
            if is_cpu or gpu.name:
                os.environ["CUDA_VISIBLE_DEVICES"] = "" if is_cpu else gpu.name
            main(theirs)

        pid = processes.fork(start)
        theirs.close()
        return Child(pid, ours)


def _keep_to_one_queue() -> None:
    """Before CUDA starts. Each queue slows the making of this context, and of all others."""
    os.environ["CUDA_DEVICE_MAX_CONNECTIONS"] = "1"


def _build_references_in(folder: Path) -> None:
    """PyTorch knows an extension by its name alone, so two judges must not share the folder."""
    os.environ["TORCH_EXTENSIONS_DIR"] = str(folder)
    # Of a judge that was killed while it built.
    for lock in folder.glob("*/lock"):
        lock.unlink()
