"""The driver through ctypes, which releases the GIL for every call, as PyTorch does."""

import ctypes
from collections.abc import Callable
from ctypes import byref, c_float, c_int, c_size_t, c_uint64, c_void_p

WINDOWS = 3
NON_BLOCKING = 1

cuda = ctypes.CDLL("libcuda.so.1")


def check(result: int) -> None:
    if result != 0:
        raise RuntimeError(f"test program broken: CUDA error {result}")


def create(function: Callable[..., int], *arguments: object) -> c_void_p:
    handle = c_void_p()
    check(function(byref(handle), *arguments))
    return handle


def use_device() -> None:
    check(cuda.cuInit(0))
    check(cuda.cuCtxSetCurrent(create(cuda.cuDevicePrimaryCtxRetain, 0)))


def make_stream() -> c_void_p:
    return create(cuda.cuStreamCreate, NON_BLOCKING)


def order(leader: c_void_p | None, follower: c_void_p | None) -> None:
    event = create(cuda.cuEventCreate, 0)
    check(cuda.cuEventRecord(event, leader))
    check(cuda.cuStreamWaitEvent(follower, event, 0))
    check(cuda.cuEventDestroy_v2(event))


class Kernel:
    def __init__(self, name: str) -> None:
        module = create(cuda.cuModuleLoadData, b"")
        self._function = create(cuda.cuModuleGetFunction, module, name.encode())
        self._values = (c_uint64(create(cuda.cuMemAlloc_v2, c_size_t(256)).value or 0), c_int(64))
        self._addresses = (c_void_p * 2)(*map(ctypes.addressof, self._values))

    def on(self, stream: c_void_p | None) -> tuple[object, ...]:
        """The arguments of cuLaunchKernel, so that the call itself is on the caller's line."""
        return (self._function, 1, 1, 1, 64, 1, 1, 0, stream, self._addresses, None)


def time(body: Callable[[], object], windows: int = WINDOWS) -> None:
    """Times `body` on the default stream, the start mark queued behind a backlog."""
    backlog = Kernel("flush_cache")
    start, stop = create(cuda.cuEventCreate, 0), create(cuda.cuEventCreate, 0)
    for _ in range(windows):
        check(cuda.cuLaunchKernel(*backlog.on(None)))
        check(cuda.cuEventRecord(start, None))
        body()
        check(cuda.cuEventRecord(stop, None))
        check(cuda.cuCtxSynchronize())
        check(cuda.cuEventElapsedTime_v2(byref(c_float()), start, stop))
