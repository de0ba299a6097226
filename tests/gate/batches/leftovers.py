"""Finds the processes that a test has started, by a variable that they all inherit."""

import contextlib
from pathlib import Path


def processes_with(name: str, value: object) -> dict[int, str]:
    """Their command lines, by their ids."""
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if f"{name}={value}".encode() in (folder / "environ").read_bytes().split(b"\0"):
                found[int(folder.name)] = (folder / "cmdline").read_text().replace("\0", " ")
    return found
