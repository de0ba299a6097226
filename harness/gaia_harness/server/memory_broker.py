"""Opens the judge's shared memory for a confined candidate.

On the CPU, a block is named by its path in the judge's /proc/PID/fd. Landlock lets no confined
process follow such a link, so the server does, and passes the descriptor.
"""

import contextlib
import os
import re
import socket
from typing import IO

from ..common import shared_memory

_LONGEST_PATH = 64


class MemoryBroker:
    def __init__(self) -> None:
        self._servers, self._workers = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._servers.setblocking(False)

    def rely_on(self) -> None:
        """In the worker."""
        self._servers.close()
        shared_memory.open_file = self._ask

    def _ask(self, path: bytes, mode: str) -> IO[bytes]:
        self._workers.send(path)
        _, (descriptor,), _, _ = socket.recv_fds(self._workers, 1, 1)
        return open(descriptor, mode)

    def fileno(self) -> int:
        return self._servers.fileno()

    def answer(self, judge: int) -> None:
        with contextlib.suppress(OSError):
            path = self._servers.recv(_LONGEST_PATH)
            is_judges = re.fullmatch(rb"/proc/%d/fd/\d+" % judge, path)
            if is_judges and os.readlink(path).startswith(b"/memfd:"):
                with open(path, "r+b") as block:
                    socket.send_fds(self._servers, [b"."], [block.fileno()])

    def close(self) -> None:
        self._servers.close()
        self._workers.close()
