"""The inputs of timed calls, with their expected values. No two calls get the same."""

import itertools
import math
import time
from collections import deque
from collections.abc import Callable

from .calibration import CalibratedReference
from .expectation import Expectation

TIMED_SEEDS = 1000  # beyond --seed


class TimedCases:
    """Some can be drawn ahead, while the GPU is shared.

    The candidate must then get them all, in that order: the reference may have state that no
    study has found, such as a running maximum.
    """

    def __init__(
        self, calibrated: CalibratedReference, expect: Callable[[str], Expectation]
    ) -> None:
        self._family, self._expect = calibrated.strength.timed_family, expect
        self._seeds = itertools.count(calibrated.options.seed + TIMED_SEEDS)
        self.ahead: deque[Expectation] = deque()
        self.draw_seconds = math.inf  # the least

    def take(self) -> Expectation:
        return self.ahead.popleft() if self.ahead else self._draw_next()

    def draw_ahead(self) -> None:
        self.ahead.append(self._draw_next())

    def draw(self, name: str) -> Expectation:
        start = time.monotonic()
        expectation = self._expect(name)
        self.draw_seconds = min(self.draw_seconds, time.monotonic() - start)
        return expectation

    def _draw_next(self) -> Expectation:
        return self.draw(f"{self._family}-{next(self._seeds)}")
