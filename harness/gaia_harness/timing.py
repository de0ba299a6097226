"""Gate two: the timed calls, in lockstep with the judge, and the check of each one's values."""

import itertools
import math
import statistics
import time
from collections import Counter
from collections.abc import Callable

from .channel import Message
from .examiner import Examiner
from .job import Job
from .remote import RemoteWorker
from .requests import Manner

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
        self, examiner: Examiner, job: Job, core: int, progress: Callable[[str], None]
    ) -> None:
        self._examiner, self._rig, self._result = examiner, examiner.rig, examiner.result
        self._job, self._core, self._progress = job, core, progress
        self._seeds = itertools.count(job.options.seed + TIMED_SEEDS)
        self._windows: Counter[tuple[str, str]] = Counter()
        # By the judge's clock, from request to reply: more than a call's host time.
        self._round_trips: dict[str, float] = {}
        self._baseline_seconds: list[float] = []
        self._checked = 0

    def run(self) -> None:
        """After a wrong value a few windows are still made, as their order may explain it."""
        rig, result = self._rig, self._result
        was_right = not result.rejected
        workers = [rig.candidate, rig.baseline] if was_right else [rig.candidate]
        self._progress("warming up")
        for worker in workers:
            worker.ask("timing", "prepare_timing")
        for _ in range(_WARM_UPS if was_right else 1):
            self._round(workers, "")
        for worker in workers:
            worker.ask("timing", "pin", self._core)
        self._progress("timing")
        self._drained_rounds(workers)
        workers = [rig.candidate] if result.rejected else workers
        for worker in workers:
            worker.request("collect_activity")
        for worker in workers:
            worker.reply("timing")
        for _ in range(_BACKLOG_WINDOWS):
            self._round(workers, "backlog")
        result.timing = {"baseline": None, **{w.role: self._account(w) for w in workers}}
        if was_right:
            self._report_values()

    def _drained_rounds(self, workers: list[RemoteWorker]) -> None:
        start = time.monotonic()
        for pairs in range(1, _MOST_PAIRS + 1):
            # ABBA, so that neither always follows the other, and a drift touches both alike.
            self._round(workers if pairs % 2 else workers[::-1], "drained")
            enough = are_enough(self._baseline_seconds, time.monotonic() - start)
            if enough or (self._result.rejected and pairs >= _WINDOWS_AFTER_FAILURE):
                return

    def _round(self, workers: list[RemoteWorker], window: str) -> None:
        name = f"{self._examiner.oracle.strength.timed_family}-{next(self._seeds)}"
        for worker in workers:
            self._call(worker, name, window)

    def _call(self, worker: RemoteWorker, name: str, window: str) -> None:
        rig, examiner = self._rig, self._examiner
        # The baseline's calls get the same preparation, which leaves the GPU in the same state.
        expectation = rig.expect(name)
        if window:
            backlog = 2 * self._round_trips.get(worker.role, 0) + _SHORTEST_BACKLOG
            manner = Manner(window=window, backlog_seconds=min(backlog, _LONGEST_BACKLOG))
            delivery = rig.deliver(expectation)
            start = time.monotonic()
            rig.call(worker, expectation.case, delivery, manner)
            if window == "drained":
                self._round_trips[worker.role] = time.monotonic() - start
                if worker is rig.baseline:
                    self._baseline_seconds.append(delivery.reply["seconds"])
            self._windows[worker.role, window] += 1
        else:
            delivery = rig.run(worker, expectation, Manner())
        if worker is rig.candidate and not self._result.rejected:
            self._checked += bool(window)
            circumstance = _CIRCUMSTANCES[window].format(examiner.calls)
            examiner.passes(expectation, examiner.judge(expectation, delivery), circumstance)

    def _account(self, worker: RemoteWorker) -> Message:
        counts = {kind: self._windows[worker.role, kind] for kind in ("drained", "backlog")}
        return {"logs": str(self._job.logs(worker.role)), "pid": worker.pid, **counts}

    def _report_values(self) -> None:
        if self._result.rejected:
            self._result.check(2, "timed values", "fail", self._result.findings[-1].message)
            return
        changing = "inputs and weights" if self._examiner.oracle.variation else "inputs"
        detail = f"{self._checked} timed calls, each on new {changing} at the same addresses"
        self._result.check(2, "timed values", "pass", detail)


_TIMED = "This was a timed call, after {} right ones. Its output was copied as the timer stopped."
_CIRCUMSTANCES = {
    "": "This was a warm-up call, after {} right ones.",
    "drained": _TIMED,
    "backlog": _TIMED,
}
