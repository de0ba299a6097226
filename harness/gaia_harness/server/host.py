"""The host's memory and cores, as far as this process may use them, and its OOM killer."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

_GROUPS = Path("/sys/fs/cgroup")


def _texts(paths: list[Path]) -> Iterator[str]:
    for path in paths:
        with contextlib.suppress(OSError):
            yield path.read_text()


def _own_groups(controller: str = "memory") -> list[Path]:
    """In either version of cgroups. A container has its own group mounted at the root."""
    groups = []
    for line in "".join(_texts([Path("/proc/self/cgroup")])).splitlines():
        _, controllers, name = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            groups += [_GROUPS / controllers / name.lstrip("/"), _GROUPS / controllers]
    return groups


def oom_kills() -> int:
    """So far, in the nearest group that counts them. 0 where the kernel does not say."""
    names = ("memory.events", "memory.oom_control")
    files = [group / name for group in _own_groups() for name in names]
    for text in _texts([*files, Path("/proc/vmstat")]):
        if found := re.search(r"^oom_kill (\d+)", text, re.MULTILINE):
            return int(found[1])
    return 0


def memory_limit() -> int:
    names = ("memory.max", "memory.limit_in_bytes")
    limits = _texts([group / name for group in _own_groups() for name in names])
    installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return min([installed, *(int(limit) for limit in limits if limit.strip().isdigit())])


def core_limit() -> float:
    """A container may see every core of its host, and have the time of only a few."""
    limits: list[float] = [os.cpu_count() or 1]
    for group in _own_groups("cpu"):
        names = ("cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
        words = " ".join(_texts([group / name for name in names])).split()
        if len(words) == 2 and words[0].isdigit():
            limits.append(int(words[0]) / int(words[1]))
    return min(limits)
