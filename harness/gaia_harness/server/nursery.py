"""A process that has imported PyTorch's compiler, and forks the baselines of one GPU.

Those imports take longer than all else that a small candidate needs. The server cannot make them,
since a candidate may set the variables that they read.
"""

import contextlib
import ctypes
import functools
import gc
import os
from collections.abc import Callable
from dataclasses import dataclass

from ..common import processes
from ..common.channel import Channel
from ..common.codec import Message
from ..common.job import Job
from .children import Child

_CUDA_ERROR_NOT_INITIALIZED = 3


@dataclass(frozen=True)
class StartBaseline(Message):
    """With the worker's two descriptors."""

    job: Job
    has_one_queue: bool


@dataclass(frozen=True)
class BaselineStarted(Message):
    pid: int


# Also takes the channel to the judge, and the descriptor for what the worker prints.
BaselineMain = Callable[[StartBaseline, Channel, int], None]


def order_baseline(
    nursery: Child, order: StartBaseline, channel: Channel, output: int
) -> int | None:
    """In the server, whose child the worker then is. None where the nursery has ended."""
    try:
        nursery.channel.send(order, [channel.fileno(), output])
        return nursery.channel.receive(BaselineStarted).pid
    except (EOFError, ConnectionError):
        return None


def has_started_cuda() -> bool:
    with contextlib.suppress(OSError):
        status = ctypes.CDLL("libcuda.so.1").cuDeviceGetCount(ctypes.byref(ctypes.c_int()))
        return bool(status != _CUDA_ERROR_NOT_INITIALIZED)
    return False


def run_nursery(server: Channel, load: Callable[[], None], main: BaselineMain) -> None:
    load()
    gc.freeze()
    # Which imports start CUDA differs between versions, and no fork could then use it.
    if has_started_cuda():
        return

    def start(order: StartBaseline, judge: int, output: int) -> None:
        server.close()
        main(order, Channel.adopt(judge), output)

    with contextlib.suppress(EOFError):
        while True:
            order, descriptors = server.receive(StartBaseline), server.take_descriptors()
            pid = processes.fork_sibling(functools.partial(start, order, *descriptors))
            for descriptor in descriptors:
                os.close(descriptor)
            server.send(BaselineStarted(pid))
