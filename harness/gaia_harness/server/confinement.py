"""Keeping a candidate from what is not its own, with Landlock."""

import ctypes
import os
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

# The numbers are the same on every architecture.
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_FOR_VERSION = _RULE_PATH_BENEATH = 1
_PR_SET_NO_NEW_PRIVS = 38

_WRITE_FILE, _TRUNCATE = 1 << 1, 1 << 14
# Removing and making each kind of file, and moving one between folders.
_CHANGE_FOLDER = (1 << 14) - (1 << 4)
_BIND_AND_CONNECT_TCP = 0b11
_SCOPE_SIGNAL = 1 << 1

# The first ABI that offers each. Before the second, no file can be moved into a cache.
_ABI_FILES, _ABI_TRUNCATE, _ABI_TCP, _ABI_SIGNALS = 2, 3, 4, 6

# CUDA needs its devices and shared memory, and does not start unless it can name its threads. A
# rule for /proc/self would serve no child, and would lapse once the kernel evicts that entry.
_ALWAYS_WRITABLE = (Path("/dev"), Path("/proc"))


def _call(number: int, *arguments: int | bytes | None) -> int:
    words = [ctypes.c_long(each) if isinstance(each, int) else each for each in arguments]
    result: int = ctypes.CDLL(None, use_errno=True).syscall(ctypes.c_long(number), *words)
    if result < 0:
        raise OSError(ctypes.get_errno(), f"Landlock: {os.strerror(ctypes.get_errno())}")
    return result


def landlock_abi() -> int:
    """0 where the kernel has none."""
    try:
        return _call(_CREATE_RULESET, None, 0, _ASK_FOR_VERSION)
    except OSError:
        return 0


@dataclass(frozen=True)
class Confinement:
    is_wanted: bool
    abi: int

    @property
    def is_in_force(self) -> bool:
        return self.is_wanted and self.abi >= _ABI_FILES

    def describe(self) -> str:
        if not self.is_wanted:
            return "none (--no-confine)"
        if not self.is_in_force:
            lack = "kernel's Landlock is too old" if self.abi else "kernel has no Landlock"
            return f"none (this {lack})"
        parts = {"truncation": _ABI_TRUNCATE, "TCP": _ABI_TCP, "signals": _ABI_SIGNALS}
        lacking = [name for name, abi in parts.items() if self.abi < abi]
        if not lacking:
            return "writes, TCP and signals"
        held = "writes and TCP" if self.abi >= _ABI_TCP else "writes"
        return f"{held} (this kernel cannot confine {' or '.join(lacking)})"

    def enter(self, writable: Sequence[Path]) -> None:
        """For good, and for all that this process starts. It must have only one thread."""
        if not self.is_in_force:
            return
        on_files = _WRITE_FILE | (_TRUNCATE if self.abi >= _ABI_TRUNCATE else 0)
        handled = struct.pack(
            "=QQQ",
            on_files | _CHANGE_FOLDER,
            _BIND_AND_CONNECT_TCP if self.abi >= _ABI_TCP else 0,
            _SCOPE_SIGNAL if self.abi >= _ABI_SIGNALS else 0,
        )
        ruleset = _call(_CREATE_RULESET, handled, len(handled), 0)
        for path in (*writable, *_ALWAYS_WRITABLE):
            allowed = on_files | (_CHANGE_FOLDER if path.is_dir() else 0)
            beneath = os.open(path, os.O_PATH)
            _call(_ADD_RULE, ruleset, _RULE_PATH_BENEATH, struct.pack("=Qi", allowed, beneath), 0)
            os.close(beneath)
        ctypes.CDLL(None).prctl(_PR_SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0)))
        _call(_RESTRICT_SELF, ruleset, 0)
        os.close(ruleset)
