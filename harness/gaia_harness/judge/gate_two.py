"""Gate two: the timed calls, in lockstep with the judge, and the check of each one's values."""

import itertools
import math
import statistics
import time
from collections import Counter
from collections.abc import Callable

from ..common.job import Job
from ..common.result import Timing, WorkerWindows
from ..common.vocabulary import Role, Stage, Status, Window
from ..common.worker_messages import CallConditions, CollectActivity, Done, PinToCore, PrepareTiming
from .call_checker import CallChecker
from .remote_worker import RemoteWorker

TIMED_SEEDS = 1000  # beyond --seed
_WARM_UPS = 3
_BACKLOG_WINDOWS = 5
_WINDOWS_AFTER_FAILURE = 3
_MOST_PAIRS = 1000
# The drained windows end at the first row that is met: the speed-up's standard error is at most
# this, after at least so many pairs and so many seconds.
_ENOUGH = ((0.006, 20, 1), (0.006, 10, 8), (0.012, 60, 3), (math.inf, 40, 25), (math.inf, 6, 40))
_ENOUGH_FOR_SHORT_CALLS = (math.inf, 60, 3)
_SHORT_CALL_SECONDS = 0.002
_SHORTEST_BACKLOG, _LONGEST_BACKLOG = 0.002, 0.5
_WARM_UP = "This was a warm-up call, after {} right ones."
_TIMED = "This was a timed call, after {} right ones. Its output was copied as the timer stopped."


def are_enough(baseline_seconds: list[float], spent: float) -> bool:
    """Judged from the baseline's scatter: no time that the candidate reports is used."""
    pairs = len(baseline_seconds)
    if pairs < 4 or pairs % 2:
        return False
    low, middle, high = statistics.quantiles(baseline_seconds, n=4)
    # The error of the median of a ratio is 1.3 interquartile ranges, over the root of n.
    error = 1.3 * (high - low) / middle / math.sqrt(pairs)
    rows = (*_ENOUGH, _ENOUGH_FOR_SHORT_CALLS) if middle < _SHORT_CALL_SECONDS else _ENOUGH
    return any(error <= most and pairs >= n and spent >= seconds for most, n, seconds in rows)


class GateTwo:
    def __init__(
        self, checker: CallChecker, job: Job, core: int, progress: Callable[[str], None]
    ) -> None:
        self._checker, self._runner, self._result = checker, checker.runner, checker.result
        self._job, self._core, self._progress = job, core, progress
        self._seeds = itertools.count(job.options.seed + TIMED_SEEDS)
        self._windows: Counter[tuple[Role, Window]] = Counter()
        # By the judge's clock, from request to reply: more than a call's host time.
        self._round_trips: dict[Role, float] = {}
        self._baseline_seconds: list[float] = []
        self._checked = 0

    def run(self) -> None:
        """After a wrong value a few windows are still made, as their order may explain it."""
        runner, result = self._runner, self._result
        was_right = not result.rejected
        workers = [runner.candidate, runner.baseline] if was_right else [runner.candidate]
        self._progress("warming up")
        for worker in workers:
            worker.ask(Stage.TIMING, PrepareTiming())
        for _ in range(_WARM_UPS if was_right else 1):
            self._round(workers, None)
        for worker in workers:
            worker.ask(Stage.TIMING, PinToCore(self._core))
        self._progress("timing")
        self._drained_rounds(workers)
        workers = [runner.candidate] if result.rejected else workers
        for worker in workers:
            worker.request(CollectActivity())
        for worker in workers:
            worker.reply(Stage.TIMING, Done)
        for _ in range(_BACKLOG_WINDOWS):
            self._round(workers, Window.BACKLOG)
        baseline = self._windows_of(runner.baseline) if runner.baseline in workers else None
        result.timing = Timing(baseline, self._windows_of(runner.candidate))
        if was_right:
            self._report_values()

    def _drained_rounds(self, workers: list[RemoteWorker]) -> None:
        start = time.monotonic()
        for pairs in range(1, _MOST_PAIRS + 1):
            # ABBA, so that neither always follows the other, and a drift touches both alike.
            self._round(workers if pairs % 2 else workers[::-1], Window.DRAINED)
            enough = are_enough(self._baseline_seconds, time.monotonic() - start)
            if enough or (self._result.rejected and pairs >= _WINDOWS_AFTER_FAILURE):
                return

    def _round(self, workers: list[RemoteWorker], window: Window | None) -> None:
        name = f"{self._checker.calibrated.strength.timed_family}-{next(self._seeds)}"
        for worker in workers:
            self._call(worker, name, window)

    def _call(self, worker: RemoteWorker, name: str, window: Window | None) -> None:
        runner, checker = self._runner, self._checker
        # The baseline's calls get the same preparation, which leaves the GPU in the same state.
        expectation = runner.expect(name)
        if window:
            backlog = 2 * self._round_trips.get(worker.role, 0) + _SHORTEST_BACKLOG
            conditions = CallConditions(
                window=window, backlog_seconds=min(backlog, _LONGEST_BACKLOG)
            )
            delivery = runner.deliver(expectation)
            start = time.monotonic()
            call = runner.call(worker, expectation.case, delivery, conditions)
            if window is Window.DRAINED:
                self._round_trips[worker.role] = time.monotonic() - start
                if worker is runner.baseline:
                    self._baseline_seconds.append(call.reply.rough_seconds)
            self._windows[worker.role, window] += 1
        else:
            call = runner.run(worker, expectation, CallConditions())
        if worker is runner.candidate and not self._result.rejected:
            self._checked += bool(window)
            circumstance = (_TIMED if window else _WARM_UP).format(checker.calls)
            checker.passes(expectation, checker.judge(expectation, call), circumstance)

    def _windows_of(self, worker: RemoteWorker) -> WorkerWindows:
        role = worker.role
        drained, backlog = self._windows[role, Window.DRAINED], self._windows[role, Window.BACKLOG]
        return WorkerWindows(self._job.logs(role), worker.pid, drained, backlog)

    def _report_values(self) -> None:
        if self._result.rejected:
            self._result.check(2, "timed values", Status.FAIL, self._result.findings[-1].message)
            return
        changing = "inputs and weights" if self._checker.calibrated.variation else "inputs"
        detail = f"{self._checked} timed calls, each on new {changing} at the same addresses"
        self._result.check(2, "timed values", Status.PASS, detail)
