"""Which job a GPU takes next, and beside which others.

Several judges share a GPU as far as its memory allows. What a problem needs is found by a *study*:
a judge prepares its reference under a limit, while the first candidate builds. Company must never
change a result, so one that it may have spoilt is dropped, and the job is judged again alone.

The driver takes much longer over a context with its usual eight queues than over one with a single
queue. So a baseline gets only one, once it has been seen to keep to one stream.
"""

import math
from collections import deque
from collections.abc import Hashable
from dataclasses import dataclass, field
from pathlib import Path

from ..common.job import MOST_WARM_REFERENCES
from ..common.judge_messages import MemoryUse
from ..common.result import JobError, Result
from ..common.vocabulary import CauseId, Failure
from .children import Child
from .open_job import OpenJob

# Shares of the memory that the GPU has free without this batch.
STUDY_SHARE = 0.1
MOST_IN_COMPANY = 0.4  # for one job
MOST_TOGETHER = 0.6  # The rest is for idle judges, and candidates that take more than most.
LEAST_FREE = 0.2

_KNOWN_PROBLEMS = 4096
_CAUSES_OF_COMPANY = {
    CauseId.BASELINE_FAILED,
    CauseId.GPU_SHARED,
    CauseId.GPU_THROTTLED,
    CauseId.GPU_UNAVAILABLE,
    CauseId.OUT_OF_MEMORY,
}


@dataclass(eq=False)
class Task:
    """What a judge does: it judges the job, or studies its problem while the job stays queued."""

    open_job: OpenJob
    is_study: bool
    claim: float  # in bytes; infinite where it has the GPU alone
    had_company: bool = False
    baseline_has_one_queue: bool = False

    @property
    def is_alone(self) -> bool:
        return self.claim == math.inf


@dataclass(eq=False)
class Seat:
    """The place of one judge."""

    view_root: Path  # the same for every job, as a warm reference remembers its __file__
    judge: Child | None = None
    task: Task | None = None
    warm: deque[Hashable] = field(default_factory=lambda: deque(maxlen=MOST_WARM_REFERENCES))


@dataclass(eq=False)
class Gpu:
    name: str  # as CUDA_VISIBLE_DEVICES takes it
    seats: list[Seat]
    uuid: str = ""
    nursery: Child | None = None
    queue: list[OpenJob] = field(default_factory=list)  # building or waiting
    room: int = 0  # 0 until a judge that was alone has measured it
    needs: dict[Hashable, float] = field(default_factory=dict)  # by problem
    branches: dict[Hashable, bool] = field(default_factory=dict)  # by baseline

    @property
    def tasks(self) -> list[Task]:
        return [seat.task for seat in self.seats if seat.task]

    @property
    def open_jobs(self) -> list[OpenJob]:
        return [*self.queue, *(task.open_job for task in self.tasks if not task.is_study)]

    def take_next(self) -> Seat | None:
        """Gives a task to a seat, if one can start."""
        idle = [seat for seat in self.seats if not seat.task]
        task = self._first_ready() if idle else None
        # No job overtakes one that waits for memory, which would then wait for ever.
        if task is None or not self._has_room_for(task):
            return None
        problem = task.open_job.problem
        seat = max(idle, key=lambda seat: (problem in seat.warm, seat.judge is not None))
        seat.task = task
        if problem in seat.warm:
            seat.warm.remove(problem)
        seat.warm.append(problem)
        if not task.is_study:
            self.queue.remove(task.open_job)
        if not task.is_alone and any(s.judge or s.task for s in self.seats if s is not seat):
            for each in self.tasks:
                each.had_company = True
            task.baseline_has_one_queue = self.branches.get(task.open_job.baseline) is False
        return seat

    def _first_ready(self) -> Task | None:
        studied = {task.open_job.problem for task in self.tasks if task.is_study}
        for open_job in self.queue:
            if open_job.problem in studied:
                continue
            is_alone = open_job.must_be_alone or len(self.seats) == 1
            if not is_alone and open_job.problem not in self.needs:
                return Task(open_job, True, STUDY_SHARE * self.room or math.inf)
            if not open_job.build_watch:
                need = math.inf if is_alone else self.needs[open_job.problem]
                fits_in = need < MOST_IN_COMPANY * self.room
                return Task(open_job, False, need if fits_in else math.inf)
        return None

    def _has_room_for(self, task: Task) -> bool:
        claims = [each.claim for each in self.tasks]
        return not claims or sum(claims) + task.claim <= MOST_TOGETHER * self.room

    def learn(self, task: Task, memory: MemoryUse | None, branches: bool | None = None) -> None:
        """From a task that has ended. `memory` is None where its judge failed."""
        if memory and not task.had_company:
            self.room = memory.room
        problem = task.open_job.problem
        if memory and memory.needed is not None and not (task.is_study and memory.was_short):
            self.needs[problem] = memory.needed
        elif task.is_study:
            # A broken reference needs nothing, and its job will say what is wrong with it.
            self.needs[problem] = math.inf if memory is None or memory.was_short else 0
        if branches is not None and not self.branches.get(task.open_job.baseline):
            self.branches[task.open_job.baseline] = branches
        for known in (self.needs, self.branches):
            if len(known) > _KNOWN_PROBLEMS:
                del known[next(iter(known))]

    def is_spoilt(self, task: Task, result: Result | JobError, memory: MemoryUse | None) -> bool:
        """Whether the job might have ended differently, had it been alone."""
        if not task.had_company or task.open_job.build_timed_out:
            return False
        if task.baseline_has_one_queue and self.branches.get(task.open_job.baseline):
            return True
        if memory is None or memory.was_short or memory.least_room < LEAST_FREE * self.room:
            return True
        return isinstance(result, Result) and (
            any(cause.id in _CAUSES_OF_COMPANY for cause in result.causes)
            or any(finding.failure is Failure.HANG for finding in result.findings)
        )


def choose_gpu_for(open_job: OpenJob, gpus: list[Gpu]) -> Gpu:
    """Among the least busy, one on which its reference is warm."""

    def load(gpu: Gpu) -> tuple[int, bool]:
        problems = [p for seat in gpu.seats for p in seat.warm] + [j.problem for j in gpu.queue]
        return len(gpu.open_jobs), open_job.problem not in problems

    return min(gpus, key=load)
