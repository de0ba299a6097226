"""A job from its submission to its result."""

import os
import select
import signal
import time
from collections.abc import Hashable
from dataclasses import dataclass, field

from ..common import processes
from ..common.compilers import CompilerWatch
from ..common.job import Job
from ..common.vocabulary import Role
from .children import WorkerChild

# A look reads all of /proc, and matters only for who is blamed when the time runs out.
_WATCHED_SECONDS = 10


@dataclass(eq=False)
class OpenJob:
    number: int
    job: Job
    workers: dict[Role, WorkerChild] = field(default_factory=dict)
    build_deadline: float = 0
    build_watch: CompilerWatch | None = None  # while it builds
    build_timed_out: bool = False
    was_compiling: bool = False
    # Edges on which the reference faulted the GPU in earlier attempts.
    faulting_edges: list[str] = field(default_factory=list)
    must_be_alone: bool = False

    @property
    def problem(self) -> Hashable:
        """Equal for jobs that share a warm reference, and need the same memory."""
        return self.job.reference_key, self.job.options.workload

    @property
    def baseline(self) -> Hashable:
        """Equal for jobs whose baselines run the same code."""
        return self.problem, self.job.options.baseline

    def begin_build(self) -> None:
        if candidate := self.workers.get(Role.CANDIDATE):
            limit = self.job.options.build_timeout
            self.build_watch = CompilerWatch(candidate.pid, self.job, Role.CANDIDATE, limit)
            self.build_deadline = time.monotonic() + limit

    def watch_build(self) -> None:
        """A build is over when its worker speaks or dies. What it says is for the judge."""
        if (watch := self.build_watch) is None:
            return
        worker = self.workers[Role.CANDIDATE]
        if select.select([worker.channel], [], [], 0)[0] or not processes.is_alive(worker.pid):
            self.build_watch = None
            return
        seconds_left = self.build_deadline - time.monotonic()
        if seconds_left < _WATCHED_SECONDS:
            watch.look()
        if seconds_left < 0:
            os.kill(worker.pid, signal.SIGKILL)
            self.build_watch = None
            self.build_timed_out, self.was_compiling = True, watch.is_compiling
