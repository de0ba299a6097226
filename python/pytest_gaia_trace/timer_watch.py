"""Whether a test may have timed GPU work. A yes in vain only costs a new process."""

import ctypes
import os
import resource
from collections.abc import Iterator
from contextlib import contextmanager

# A process is ended well before its logs could reach their limit in some later test.
_MOST_LOG_BYTES = 64 << 20


class TimerWatch:
    def __init__(self) -> None:
        try:
            self._take_timer_use = ctypes.CDLL(None).gaia_trace_take_timer_use
            self._logs = os.environ["GAIA_TRACE_LOGS"]
        except (AttributeError, KeyError):
            raise SystemExit("gaia-trace's shim is not loaded in this Python") from None
        self.begin_test()

    def begin_test(self) -> None:
        self._has_used_timer = False
        self._children = resource.getrusage(resource.RUSAGE_CHILDREN)

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Round a phase of a test. Between those, pytest reads clocks itself."""
        self._take_timer_use()
        try:
            yield
        finally:
            self._has_used_timer |= bool(self._take_timer_use())

    def may_have_timed(self) -> bool:
        """Itself, in a child that has ended, or in one that has a log."""
        return (
            self._has_used_timer
            or self._children != resource.getrusage(resource.RUSAGE_CHILDREN)
            or any(not log.startswith(f"{os.getpid()}-") for log in os.listdir(self._logs))
        )

    def has_full_logs(self) -> bool:
        return sum(log.stat().st_size for log in os.scandir(self._logs)) > _MOST_LOG_BYTES
