"""Failures of a worker that are the machine's.

A candidate can print anything, so its words only say what to check. The machine must confirm them.
"""

import contextlib
import errno
import importlib.util
import os
import re
import shutil
import signal
import sys
import sysconfig
import tempfile
from pathlib import Path

import torch

from ..common.device import Device
from ..common.job import Job
from ..common.judge_messages import Ending
from ..common.result import Cause
from ..common.vocabulary import CauseId
from .remote_worker import FailureKind, WorkerFailure

# A compiler removes its temporary files as it fails, which frees some room again.
_NEARLY_FULL_BYTES = 256 << 20
_NEARLY_FULL_FILES = 100
_MOST_BUILD_BYTES = 1 << 30
_NO_ROOM = re.compile(r"No space left on device|Disk quota exceeded")
_KILLED_CHILD = re.compile(r"\bKilled\b|SIGKILL|signal 9\b|(status|code)[ =](-9|137)\b")
_GPU_REFUSES = re.compile(r"busy or unavailable|DEVICES?_?UNAVAILABLE", re.IGNORECASE)
_TOOL = r"((?:/[^\s':]*/)?(?:ninja|nvcc|ptxas|[cg]\+\+|g?cc|clang(?:\+\+)?|c?make))"
_NOT_FOUND = re.compile(
    rf"(?:^|\s){_TOOL}: (?:command )?(?:not found|No such file)"
    rf"|No such file or directory: '{_TOOL}'|\['which', '{_TOOL}'\]"
)
_NO_CUDA_HOME = "CUDA_HOME environment variable is not set"
# What PyTorch and Triton say in place of a tool's name.
_PHRASES = {
    "Ninja is required": "ninja",
    _NO_CUDA_HOME: "nvcc",
    "Failed to find C compiler": "gcc",
    "No working C++ compiler": "g++",
}
_MISSING_PACKAGE = re.compile(
    r"No module named '(triton|cupy|setuptools|helion|tilelang|cutlass|tvm_ffi|cuda|cuda\.tile)'"
)


def machine_fault(job: Job, failure: WorkerFailure, ending: Ending, device: Device) -> Cause | None:
    who = f"the {failure.role}"
    if failure.was_compiling:
        message = (
            f"a compiler was still working for {who} after {failure.seconds:g} s; raise "
            "--build-timeout, or try again when the machine is less busy"
        )
        return Cause(CauseId.BUILD_TIMEOUT, message, True)
    words = _last_words(failure, ending)
    was_killed = failure.kind is FailureKind.DIED and ending.exit_code == -signal.SIGKILL
    if ending.saw_oom_kill and (not ending.hogged if was_killed else _KILLED_CHILD.search(words)):
        message = (
            f"the host ran out of memory, and the kernel killed a process of {who}; free some "
            "memory, or build less at once with MAX_JOBS"
        )
        return Cause(CauseId.OUT_OF_MEMORY, message, True)
    # A mapped file that finds no room gives SIGBUS.
    lacked_room = _NO_ROOM.search(words) or ending.exit_code == -signal.SIGBUS
    if lacked_room and _is_full(job.folder) and _size_of(job.folder) < _MOST_BUILD_BYTES:
        return disk_full(job)
    if _GPU_REFUSES.search(words) and (cause := exclusive_gpu(device)):
        return cause
    if lack := _missing_tool(words):
        return Cause(CauseId.MISSING_TOOL, f"{who} needs {lack}", False)
    return None


def is_lack_of_room(error: OSError) -> bool:
    return error.errno in (errno.ENOSPC, errno.EDQUOT)


def disk_full(job: Job) -> Cause:
    disk = job.folder.parents[1]
    message = f"the disk that holds {disk} is full; make room, or choose another with TMPDIR"
    return Cause(CauseId.DISK_FULL, message, True)


def exclusive_gpu(device: Device) -> Cause | None:
    if device.admits_several_processes():
        return None
    message = (
        "the GPU's compute mode (exclusive-process or prohibited) keeps out the three processes "
        "that gate needs; run `nvidia-smi --compute-mode=DEFAULT`, or choose another with --gpus"
    )
    return Cause(CauseId.GPU_UNAVAILABLE, message, False)


def _last_words(failure: WorkerFailure, ending: Ending) -> str:
    """What it printed counts only where its exception does not say why it failed."""
    raised = failure.raised
    if raised is None:
        return ending.printed if failure.kind is FailureKind.DIED else ""
    from_tool = re.search("Error building extension|CalledProcessError", raised.summary)
    return f"{raised.summary}\n{raised.traceback}\n{ending.printed if from_tool else ''}"


def _is_full(folder: Path) -> bool:
    disk = os.statvfs(folder)
    if disk.f_bavail * disk.f_frsize < _NEARLY_FULL_BYTES:
        return True
    if disk.f_files and disk.f_favail < _NEARLY_FULL_FILES:
        return True
    # A quota shows only on writing.
    try:
        with tempfile.TemporaryFile(dir=folder) as probe:
            os.posix_fallocate(probe.fileno(), 0, _NEARLY_FULL_BYTES // 16)
    except OSError as error:
        return is_lack_of_room(error)
    return False


def _size_of(folder: Path) -> int:
    size = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(OSError):
                size += os.lstat(os.path.join(parent, name)).st_blocks * 512
    return size


def _missing_tool(words: str) -> str:
    # PyTorch says this whatever the machine has, if it was itself built without CUDA.
    if _NO_CUDA_HOME in words and not torch.version.cuda and shutil.which("nvcc"):
        return f"a PyTorch with CUDA, and that of {sys.executable} has none; use another --python"
    tools = [tool for phrase, tool in _PHRASES.items() if phrase in words]
    tools += ["".join(groups) for groups in _NOT_FOUND.findall(words)]
    cuda_home = os.environ.get("CUDA_HOME") or os.environ.get("CUDA_PATH")
    for tool in tools:
        name = Path(tool).name
        if cuda_home and Path(tool).is_relative_to(cuda_home) and not shutil.which(tool):
            return f"{name}, which is not at {tool}; point CUDA_HOME at a CUDA toolkit"
        # A path of the candidate's own invention is its fault, if the machine has the tool.
        if not shutil.which(name):
            return (
                f"{name}, which is neither on the PATH nor beside {sys.executable}; install it in "
                "either place"
            )
    for package in _MISSING_PACKAGE.findall(words):
        if importlib.util.find_spec(package) is None:
            return f"{package}, which {sys.executable} lacks; install it, or use another --python"
    if "Python.h" in words and not Path(sysconfig.get_path("include"), "Python.h").exists():
        return f"Python.h, which {sys.executable} lacks; install its headers (python3-dev)"
    return ""
