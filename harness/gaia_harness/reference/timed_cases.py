"""The inputs of timed calls, with their expected values. No two calls get the same."""

import math
import time
from collections.abc import Callable

from .calibration import CalibratedReference
from .expectation import Expectation

TIMED_SEEDS = 1000  # beyond --seed


class TimedCases:
    """Some can be drawn ahead, while the GPU is shared. That changes no call's inputs."""

    def __init__(
        self, calibrated: CalibratedReference, expect: Callable[[str], Expectation]
    ) -> None:
        self._family, self._expect = calibrated.strength.timed_family, expect
        self._next_seed = calibrated.options.seed + TIMED_SEEDS
        self._ahead: dict[str, Expectation] = {}
        self.draw_seconds = math.inf  # the least

    def next_name(self) -> str:
        self._next_seed += 1
        return self._name(self._next_seed - 1)

    def draw(self, name: str) -> Expectation:
        """Runs the reference now."""
        self._ahead.pop(name, None)
        start = time.monotonic()
        expectation = self._expect(name)
        self.draw_seconds = min(self.draw_seconds, time.monotonic() - start)
        return expectation

    def take(self, name: str) -> Expectation:
        return self._ahead.pop(name, None) or self.draw(name)

    def draw_one_ahead(self) -> None:
        name = self._name(self._next_seed + len(self._ahead))
        self._ahead[name] = self.draw(name)

    def forget(self) -> None:
        self._ahead.clear()

    def _name(self, seed: int) -> str:
        return f"{self._family}-{seed}"
