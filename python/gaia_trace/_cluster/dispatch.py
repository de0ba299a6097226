"""Which judge gets which job, and what follows when one of them fails.

A failure alone does not show whose fault it was. So a job that fails goes to another judge. If it
succeeds there, the first judge gets a strike. If it is lost again and again, in the end with no
other job beside it, it is given up.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

MOST_ATTEMPTS = 3
MOST_STRIKES = 3
# As many as the harness keeps.
_WARM_PROBLEMS = 8
# A job is chosen among so many, and is passed over for a warmer one no more often than this.
_CHOICE = 256


@dataclass(eq=False)
class Judge:
    node: str
    capacity: int = 0  # none unless it is ready
    is_starting: bool = False
    held: list[Job] = field(default_factory=list)
    alone_with: Job | None = None  # it takes no other, and starts this one when it holds none
    warm: list[str] = field(default_factory=list)  # problems, the latest last
    successes: int = 0
    strikes: set[int] = field(default_factory=set)  # incidents since its last success

    @property
    def has_room(self) -> bool:
        return len(self.held) < self.capacity and self.alone_with is None

    @property
    def keeps_failing(self) -> bool:
        return len(self.strikes) >= MOST_STRIKES


@dataclass(frozen=True)
class Mishap:
    judge: Judge
    incident: int  # jobs that are lost together share one
    earlier_successes: int
    is_loss: bool


@dataclass(eq=False)
class Job:
    number: int
    problem: str
    message: dict[str, Any] = field(default_factory=dict)
    mishaps: list[Mishap] = field(default_factory=list)
    passed_over: int = 0

    @property
    def losses(self) -> int:
        return sum(mishap.is_loss for mishap in self.mishaps)

    def distrust_of(self, judge: Judge) -> tuple[int, int]:
        earlier = [mishap.judge for mishap in self.mishaps]
        return earlier.count(judge), sum(other.node == judge.node for other in earlier)


class Dispatcher:
    def __init__(self) -> None:
        self.judges: list[Judge] = []
        self.waiting: list[Job] = []
        self._incidents = itertools.count()

    @property
    def live_judges(self) -> list[Judge]:
        return [judge for judge in self.judges if judge.capacity or judge.is_starting]

    def assign(self) -> Iterator[tuple[Job, Judge]]:
        """The jobs to start now."""
        while pair := self._best_pair():
            job, judge = pair
            place = self.waiting.index(job)
            for earlier in self.waiting[:place]:
                earlier.passed_over += 1
            del self.waiting[place]
            judge.warm = [*(p for p in judge.warm if p != job.problem), job.problem]
            del judge.warm[:-_WARM_PROBLEMS]
            if job.losses == MOST_ATTEMPTS - 1:
                judge.alone_with = job
            else:
                judge.held.append(job)
                yield pair
        for judge in self.judges:
            if judge.alone_with and not judge.held:
                judge.held.append(judge.alone_with)
                yield judge.alone_with, judge

    def _best_pair(self) -> tuple[Job, Judge] | None:
        with_room = [judge for judge in self.judges if judge.has_room]
        if not with_room or not self.waiting:
            return None
        warm_anywhere = {problem for judge in self.judges for problem in judge.warm}

        def cost(pair: tuple[Job, Judge]) -> tuple[float, ...]:
            job, judge = pair
            is_cold = job.problem not in judge.warm
            return (
                job.passed_over < _CHOICE and not job.mishaps,
                bool(judge.held),  # no GPU idles for the sake of warmth
                is_cold,
                is_cold and job.problem in warm_anywhere,
                len(judge.held) / judge.capacity,
            )

        pairs = (
            (job, judge)
            for job in self.waiting[:_CHOICE]
            for judge in self._trusted_by(job, with_room)
        )
        return min(pairs, key=cost, default=None)

    def _trusted_by(self, job: Job, judges: list[Judge]) -> list[Judge]:
        if not job.mishaps:
            return judges
        least = min(map(job.distrust_of, self.live_judges))
        return [judge for judge in judges if job.distrust_of(judge) == least]

    def succeed(self, job: Job, judge: Judge) -> None:
        """The judge has done its part, whatever the verdict."""
        self.release(job, judge)
        judge.successes += 1
        judge.strikes.clear()
        for mishap in job.mishaps:
            if mishap.judge.successes == mishap.earlier_successes:
                mishap.judge.strikes.add(mishap.incident)

    def fail(self, job: Job, judge: Judge) -> bool:
        """The result blames the machine. Gives whether the job gets another try."""
        self.release(job, judge)
        job.mishaps.append(Mishap(judge, next(self._incidents), judge.successes, is_loss=False))
        has_untried = any(job.distrust_of(other)[0] == 0 for other in self.live_judges)
        if goes_on := has_untried and len(job.mishaps) - job.losses < MOST_ATTEMPTS:
            self.waiting.insert(0, job)
        return goes_on

    def release(self, job: Job, judge: Judge) -> None:
        judge.held.remove(job)
        if judge.alone_with is job:
            judge.alone_with = None

    def lose(self, judge: Judge) -> list[Job]:
        """The judge has died. Gives the jobs that get no further try."""
        mishap = Mishap(judge, next(self._incidents), judge.successes, is_loss=True)
        for job in judge.held:
            job.mishaps.append(mishap)
        given_up = [job for job in judge.held if job.losses >= MOST_ATTEMPTS]
        for job in given_up:
            self.release(job, judge)
        self.withdraw(judge)
        return given_up

    def withdraw(self, judge: Judge) -> None:
        """Its jobs wait again, and none is blamed."""
        if judge.alone_with and judge.alone_with not in judge.held:
            judge.held.append(judge.alone_with)
        self.waiting[:0] = judge.held
        judge.held, judge.alone_with, judge.warm = [], None, []
        judge.capacity, judge.is_starting = 0, False
