"""The end of what a worker prints. It goes through a pipe, so that none of it reaches a disk."""

import contextlib
import fcntl
import os

_KEPT_BYTES = 1 << 18
_PIPE_BYTES = 1 << 20


def print_to(descriptor: int) -> None:
    """In a worker."""
    os.dup2(descriptor, 1)
    os.dup2(descriptor, 2)
    os.close(descriptor)


class OutputTail:
    def __init__(self) -> None:
        self._reading, self.writing = os.pipe()
        os.set_blocking(self._reading, False)
        with contextlib.suppress(OSError):
            fcntl.fcntl(self._reading, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        self._kept = b""

    def fileno(self) -> int:
        """Never at its end, as the server holds the other end too."""
        return self._reading

    def drain(self) -> None:
        with contextlib.suppress(BlockingIOError):
            self._kept = (self._kept + os.read(self._reading, _PIPE_BYTES))[-_KEPT_BYTES:]

    def text(self) -> str:
        self.drain()
        return self._kept.decode(errors="replace")

    def close(self) -> None:
        os.close(self._reading)
        os.close(self.writing)
