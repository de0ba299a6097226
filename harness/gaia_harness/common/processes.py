"""Forking, watching and ending processes, and sharing the CPU's cores among them."""

import contextlib
import ctypes
import os
import signal
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36
_LONGEST_STAT = 4096


@dataclass(frozen=True)
class Process:
    pid: int
    parent: int
    alive: bool
    ready: bool  # It runs, or waits for a core or a disk.
    ticks: int  # of CPU time, with that of the children that it has reaped


@dataclass(frozen=True)
class Remains:
    exit_code: int  # or minus the signal that ended it
    peak_bytes: int


def adopt_orphans(is_willing: bool = True) -> None:
    """Keeps daemons among this process's descendants, where they can be found and ended."""
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, int(is_willing), 0, 0, 0)


def fork(main: Callable[[], None]) -> int:
    """Runs `main` in a child that dies with this process, and returns the child's id."""
    parent = os.getpid()
    return os.fork() or _live_with(parent, main)


def fork_sibling(main: Callable[[], None]) -> int:
    """As `fork`, but the new process is a child of this one's parent, which must adopt orphans."""
    adopt_orphans(False)
    parent, (reading, writing) = os.getppid(), os.pipe()
    if not (middle := os.fork()):
        try:
            middle = os.getpid()
            if pid := os.fork():
                os.write(writing, str(pid).encode())
            else:
                os.close(reading)
                os.close(writing)
                while os.getppid() == middle:
                    time.sleep(0.001)
                _live_with(parent, main)
        finally:
            os._exit(0)
    os.close(writing)
    os.waitpid(middle, 0)
    with open(reading) as answer:
        return int(answer.read())


def _live_with(parent: int, main: Callable[[], None]) -> NoReturn:
    try:
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
        if os.getppid() != parent:
            leave(1)
        adopt_orphans()
        # A signal that the child sends to its group must not reach the tool.
        os.setpgid(0, 0)
        main()
    except BaseException:
        traceback.print_exc()
        leave(1)
    leave(0)


def flush_output() -> None:
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(Exception):
            stream.flush()


def leave(status: int) -> NoReturn:
    flush_output()
    os._exit(status)


def look_up(pid: int) -> Process | None:
    # A waiting judge reads every process's, and a file object would take most of that time.
    try:
        descriptor = os.open(f"/proc/{pid}/stat", os.O_RDONLY)
        try:
            text = os.read(descriptor, _LONGEST_STAT)
        finally:
            os.close(descriptor)
    except OSError:
        return None
    head, _, tail = text.rpartition(b")")
    if not head:
        return None
    state, parent, *rest = tail.split()
    return Process(pid, int(parent), state not in b"ZX", state in b"RD", sum(map(int, rest[9:13])))


def is_alive(pid: int) -> bool:
    process = look_up(pid)
    return process is not None and process.alive


def _everything() -> list[Process]:
    found = (look_up(int(name)) for name in os.listdir("/proc") if name.isdigit())
    return [process for process in found if process]


def family_of(pid: int) -> list[Process]:
    """It and its descendants."""
    everything = _everything()
    found = [process for process in everything if process.pid == pid]
    for ancestor in found:
        found.extend(process for process in everything if process.parent == ancestor.pid)
    return found


def command_of(pid: int) -> bytes:
    """Empty once it has ended."""
    try:
        return Path(f"/proc/{pid}/cmdline").read_bytes()
    except OSError:
        return b""


@contextlib.contextmanager
def stopped(pid: int) -> Iterator[None]:
    """It stands still within the block, and its children go on. It must not have been reaped."""
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


def end_child(pid: int) -> Remains:
    """Kills and reaps a child."""
    os.kill(pid, signal.SIGKILL)
    _, status, usage = os.wait4(pid, 0)
    return Remains(os.waitstatus_to_exitcode(status), usage.ru_maxrss * 1024)


def end_children_except(kept: set[int]) -> None:
    """Ends whatever ended children left behind, generation by generation as it is adopted."""
    own = os.getpid()
    while strays := [p.pid for p in _everything() if p.parent == own and p.pid not in kept]:
        for pid in strays:
            end_child(pid)


def describe_exit(code: int) -> str:
    if code >= 0:
        return f"exited with status {code}"
    with contextlib.suppress(ValueError):
        return f"was ended by {signal.Signals(-code).name}"
    return f"was ended by signal {-code}"


def count_gpus() -> int:
    """All that the machine has, whichever CUDA_VISIBLE_DEVICES leaves."""
    return len(list(Path("/dev").glob("nvidia[0-9]*")))


def reserve_timing_cores() -> list[int]:
    """Gives a core for each GPU of the machine: the last ones, as interrupts favour the first.

    Every gate picks the same ones, and keeps its processes off them if enough others remain.
    """
    cores = sorted(os.sched_getaffinity(0), reverse=True)
    count = max(1, min(count_gpus(), len(cores) // 3))
    if len(cores) >= 3:
        os.sched_setaffinity(0, cores[count:])
    return cores[:count]
