"""Telling whether a compiler is at work for a worker, and finding its error in what it printed."""

import contextlib
import faulthandler
import os
import re
import signal
import time
from pathlib import Path

from . import processes
from .job import Job
from .vocabulary import Role

_STACK_SIGNAL = signal.SIGRTMIN + 7
_SECONDS_BETWEEN_LOOKS = 0.2
_LONGEST_LULL_SECONDS = 5
# Of CPU time between two looks. A process that only polls takes less.
_LEAST_TICKS = 2
_FRAME = re.compile(r'^  File "(.*)", line (\d+) in (.*)$', re.MULTILINE)
# Dynamo's compile_wrapper stays on the stack while the compiled code runs.
_COMPILING_FUNCTION = re.compile(r"(^|_)compile(?!_wrapper)(_|$)")
_COMPILING_CALL = re.compile(r"(compile(?!d)\w*|cuModuleLoad\w*|cuLink\w+)\(", re.IGNORECASE)
_SEARCHED_CHARACTERS = 1 << 19
# As gcc, clang, nvcc, NVRTC, ptxas and the linker write them, the most telling first.
_ERROR_LINES = (
    r"\S(:\d+:|\(\d+\):|, line \d+;) (fatal |catastrophic )?error\b",
    r"undefined reference to|\bld: cannot find|^(nvcc|ptxas|nvlink|nvrtc):? +(fatal|error)",
    r"^[\w+.-]+: (fatal )?error: ",
)


def compiler_error(text: str) -> str:
    """The line of the first one, or nothing."""
    text = text[:_SEARCHED_CHARACTERS]
    for pattern in _ERROR_LINES:
        if found := re.search(pattern, text, re.MULTILINE):
            start = text.rfind("\n", 0, found.start()) + 1
            return text[start : start + 600].partition("\n")[0].strip()
    return ""


def dump_stack_on_request(job: Job, role: Role) -> None:
    """In a worker. The handler needs no GIL, so it also answers from within native code."""
    file = os.open(job.stacks(role), os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND, 0o600)
    faulthandler.register(_STACK_SIGNAL, file, all_threads=False)


class CompilerWatch:
    """Over one wait for a worker, of `limit` seconds unless it is extended.

    A compiler is any other program that computes for the worker. Within the worker it is known by
    the stack, which is asked for only once half of the time has gone.
    """

    def __init__(self, pid: int, job: Job, role: Role, limit: float) -> None:
        self._pid, self._job, self._stacks = pid, job, job.stacks(role)
        self._last_look = time.monotonic()
        self._halfway = self._last_look + limit / 2
        self._lull = min(limit / 2, _LONGEST_LULL_SECONDS)
        self._earlier: dict[int, processes.Process] = {}
        self._has_asked = False
        self._programs: list[int] = []  # the compilers of the last look
        self.last_seen = float("-inf")

    @property
    def is_compiling(self) -> bool:
        return time.monotonic() - self.last_seen < self._lull

    def has_running_program(self) -> bool:
        return any(map(processes.is_alive, self._programs))

    def discount(self, seconds: float) -> None:
        """The worker has stood still for so long."""
        self.last_seen += seconds
        self._halfway += seconds

    def look(self) -> None:
        now = time.monotonic()
        if now - self._last_look < _SECONDS_BETWEEN_LOOKS:
            return
        self._last_look = now
        busy = self._busy_processes()
        own_command = processes.command_of(self._pid)
        self._programs = [p for p in busy if processes.command_of(p) not in (own_command, b"")]
        may_compile_itself = self._pid in busy and now > self._halfway
        if self._programs or (may_compile_itself and self._stack_shows_compiler()):
            self.last_seen = now

    def _busy_processes(self) -> set[int]:
        earlier, self._earlier = self._earlier, {p.pid: p for p in processes.family_of(self._pid)}
        return {
            pid
            for pid, process in self._earlier.items()
            if (before := earlier.get(pid))
            # On a busy machine, one that is ready to run may get no time.
            and (process.ticks - before.ticks >= _LEAST_TICKS or (process.ready and before.ready))
        }

    def _stack_shows_compiler(self) -> bool:
        """Reads the answer to the last request, and makes the next."""
        stack = ""
        with contextlib.suppress(OSError):
            stack = self._stacks.read_text(errors="replace") if self._has_asked else ""
            os.truncate(self._stacks, 0)
            os.kill(self._pid, _STACK_SIGNAL)
            self._has_asked = True
        frames = _FRAME.findall(stack)
        if not frames:
            return False
        return bool(_COMPILING_CALL.search(self._source_line(*frames[0][:2]))) or any(
            _COMPILING_FUNCTION.search(function) and not self._job.copy_of(file).exists()
            for file, _, function in frames
        )

    def _source_line(self, file: str, number: str) -> str:
        copy = self._job.copy_of(file)
        with contextlib.suppress(OSError, IndexError):
            lines = (copy if copy.exists() else Path(file)).read_bytes().splitlines()
            return lines[int(number) - 1].decode(errors="replace")
        return ""
