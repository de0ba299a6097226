"""The order in which the gates of one machine, separate commands too, get at a GPU.

Any number may check values on it at once, in the *room*. One that times has it alone, and a core
as well. Those who wait for that share the *door*, which keeps others out, so the room is emptied
once for all of them. The locks are the kernel's, so they end with their process.
"""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from pathlib import Path

from ..common.errors import UsageError
from ..common.vocabulary import Need

# Not TMPDIR, which differs from command to command.
_EVERYONES_FOLDER = Path("/tmp")


def _open_lock(path: Path) -> int:
    """Reading is enough to lock, so every user can take a file that another has made."""
    flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
    try:
        with contextlib.suppress(FileExistsError):
            made = os.open(path, flags | os.O_CREAT | os.O_EXCL, 0o444)
            os.fchmod(made, 0o444)
            return made
        return os.open(path, flags)
    except OSError as error:
        raise UsageError(f"gates take turns by {path}, which cannot be opened: {error}") from None


class Turns:
    """`gpu` is its UUID. Without one there is nothing to share, and nobody waits."""

    def __init__(self, gpu: str | None, cores: list[int], folder: Path = _EVERYONES_FOLDER) -> None:
        self._gpu, self._cores, self._folder = gpu, cores, folder
        self._descriptors: dict[str, int] = {}
        self._held = Need.NOTHING
        self._is_timing = False

    @contextlib.contextmanager
    def holding(self, need: Need) -> Iterator[None]:
        """Afterwards it holds what it did before, whatever `hold` has changed meanwhile."""
        before = self._held
        self.hold(need)
        try:
            yield
        finally:
            self.hold(before)

    def keeping(self) -> contextlib.AbstractContextManager[None]:
        return self.holding(self._held)

    def hold(self, need: Need, is_under_way: bool = False) -> None:
        """Nothing of ours may be running on the GPU. One that times keeps what it has.

        `is_under_way`: the job has a context already.
        """
        if need is self._held or self._is_timing:
            return
        self._lock("room", fcntl.LOCK_UN)
        self._lock("context" if self._held is Need.CONTEXT else "door", fcntl.LOCK_UN)
        self._held = need
        if need is Need.CONTEXT:
            self._await_context(is_under_way)
        elif need is Need.ALONE:
            self._lock("door", fcntl.LOCK_SH)
            self._lock("room", fcntl.LOCK_EX)
        elif need is Need.SHARE:
            self._lock("door", fcntl.LOCK_EX)
            self._lock("room", fcntl.LOCK_SH)
            self._lock("door", fcntl.LOCK_UN)

    def _await_context(self, is_under_way: bool) -> None:
        """The driver makes one at a time. Asked for several, it finishes them all at the end.

        Each that exists slows the making of the next, so new jobs queue behind those under way.
        """
        if not is_under_way:
            self._lock("queue", fcntl.LOCK_EX)
        self._lock("context", fcntl.LOCK_EX)
        self._lock("queue", fcntl.LOCK_UN)

    def give_way(self) -> None:
        """Lets those who wait to time go first."""
        if self.is_awaited():
            self.hold(Need.NOTHING)
            self.hold(Need.SHARE)

    def is_awaited(self) -> bool:
        """Whether another waits to time. One that is only coming in may be taken for that."""
        if self._held is not Need.SHARE:
            return False
        try:
            self._lock("door", fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        self._lock("door", fcntl.LOCK_UN)
        return False

    @contextlib.contextmanager
    def timing(self) -> Iterator[int]:
        """Gives the core to time on."""
        with self.holding(Need.ALONE), self._core() as core:
            self._is_timing = True
            try:
                yield core
            finally:
                self._is_timing = False

    @contextlib.contextmanager
    def _core(self) -> Iterator[int]:
        tries = [(core, fcntl.LOCK_NB) for core in self._cores] + [(self._cores[0], 0)]
        for core, patience in tries:
            with contextlib.suppress(BlockingIOError):
                self._flock(f"core-{core}", fcntl.LOCK_EX | patience)
                break
        try:
            yield core
        finally:
            self._flock(f"core-{core}", fcntl.LOCK_UN)

    def _lock(self, part: str, operation: int) -> None:
        self._flock(f"{self._gpu}-{part}", operation)

    def _flock(self, name: str, operation: int) -> None:
        if self._gpu is None:
            return
        if name not in self._descriptors:
            self._descriptors[name] = _open_lock(self._folder / f"gaia-trace-{name}.lock")
        fcntl.flock(self._descriptors[name], operation)
