"""What the server settles before it imports PyTorch: its tools, its GPUs, and what it runs on."""

import contextlib
import ctypes
import dataclasses
import hashlib
import os
import shutil
import sys
from pathlib import Path

from ..common import processes
from ..common.channel import Channel
from ..common.errors import UsageError
from .capacity import capacity_here
from .kept_files import keep_bytecode
from .tool_messages import Machine, Setup

_HARNESS = Path(__file__).parents[1]
_TOOLS = ("ninja", "nvcc", "c++", "gcc")
_VARIABLE_PREFIXES = ("TORCH", "TRITON_", "NVIDIA_TF32_", "CUBLAS_", "CUDNN_", "CUDA_HOME")
# The number of multiprocessors, and the compute mode.
_GPU_ATTRIBUTES = (16, 20)


def prepare(tool: Channel) -> Setup:
    """Its `gpus` are as CUDA_VISIBLE_DEVICES takes them. Raises UsageError."""
    setup = tool.receive(Setup)
    keep_bytecode(setup.work, "torch", "_inductor/compile_fx.py")
    # Poisoning free blocks relies on the allocator's default backend.
    for name in ("PYTORCH_CUDA_ALLOC_CONF", "PYTORCH_ALLOC_CONF"):
        os.environ.pop(name, None)
    # Inductor's pool of compilers would still be starting up during the timed calls.
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
    # pip and conda put ninja and nvcc there, whether or not the environment is activated.
    search_path = [*map(os.path.abspath, os.get_exec_path()), os.path.dirname(sys.executable)]
    os.environ["PATH"] = os.pathsep.join(search_path)
    # Triton reads back what ptxas wrote there, which must not pass for a file of the user's.
    (setup.work / "tmp").mkdir(exist_ok=True)
    os.environ["TMPDIR"] = str(setup.work / "tmp")
    if setup.device == "cuda":
        visible = os.environ.get("CUDA_VISIBLE_DEVICES")
        setup = dataclasses.replace(setup, gpus=[choose_gpu(gpu, visible) for gpu in setup.gpus])
    if setup.is_batch:
        description = describe_machine(setup.gpus if setup.device == "cuda" else [])
        tool.send(Machine(description, capacity_here(setup).jobs))
    return setup


def choose_gpu(gpu: str, visible: str | None) -> str:
    if not gpu or visible is None:
        return gpu
    # CUDA takes nothing from a negative number on.
    names = [name.strip() for name in f",{visible}".partition(",-")[0].split(",") if name.strip()]
    if gpu.isdecimal() and int(gpu) < len(names):
        return names[int(gpu)]
    if not gpu.isdecimal() and gpu in names:
        return gpu
    choice = ", ".join(map(str, range(len(names)))) or "none"
    raise UsageError(
        f"--gpus {gpu} is not among the visible GPUs: it counts from 0 within "
        f"CUDA_VISIBLE_DEVICES={visible}, which leaves {choice}"
    )


def describe_machine(gpus: list[str]) -> list[str]:
    """A verdict from a machine with another description is not taken over."""
    harness = hashlib.sha256()
    for file in sorted(_HARNESS.rglob("*.py")):
        harness.update(file.read_bytes())
    packages = (info.name for entry in sys.path for info in Path(entry).glob("*.*-info"))
    variables = (
        f"{name}={value}"
        for name, value in os.environ.items()
        if name.startswith(_VARIABLE_PREFIXES) and not name.endswith("_DIR")
    )
    return [
        *(sys.executable, sys.version, harness.hexdigest()),
        *sorted(packages),
        *sorted(variables),
        *map(_describe_tool, _TOOLS),
        *sorted(set(map(_describe_gpu, gpus))),
    ]


def _describe_tool(name: str) -> str:
    path = shutil.which(name)
    return f"{os.path.realpath(path)} of {os.path.getsize(path)} bytes" if path else f"no {name}"


def _describe_gpu(gpu: str) -> str:
    """Asked in a child, since a process that has started CUDA cannot fork a worker."""
    reading, writing = os.pipe()

    def tell() -> None:
        if gpu:
            os.environ["CUDA_VISIBLE_DEVICES"] = gpu
        os.write(writing, _first_visible_gpu().encode())

    child = processes.fork(tell)
    os.close(writing)
    with open(reading) as answer:
        description = answer.read()
    processes.end_child(child)
    return description


def _first_visible_gpu() -> str:
    """Its model and its driver. A call that fails leaves its part empty."""
    name, values = ctypes.create_string_buffer(256), []
    with contextlib.suppress(OSError):
        driver = ctypes.CDLL("libcuda.so.1")
        driver.cuInit(0)
        driver.cuDeviceGetName(name, len(name), 0)
        for attribute in _GPU_ATTRIBUTES:
            value = ctypes.c_int()
            driver.cuDeviceGetAttribute(ctypes.byref(value), attribute, 0)
            values.append(value.value)
    # The library's file is named after the driver's version.
    mapped = Path("/proc/self/maps").read_text(errors="replace").split()
    libraries = sorted({Path(word).name for word in mapped if "/libcuda.so" in word})
    return f"{name.value!r} {values} {libraries}"
