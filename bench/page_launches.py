"""Launches many kernels on four streams, the last of which the stop event does not wait for.

usage: page_launches.py WINDOWS LAUNCHES_IN_EACH

It runs over the tests' fake driver, which takes any module image.
"""

import ctypes
import sys

STREAMS = 4
KERNELS = 50
NON_BLOCKING = 1
DISABLE_TIMING = 2

driver = ctypes.CDLL("libcuda.so.1")


def call(name: str, *arguments: object) -> None:
    if result := getattr(driver, name)(*arguments):
        sys.exit(f"{name} gave CUDA error {result}")


def create(name: str, *arguments: object) -> ctypes.c_void_p:
    handle = ctypes.c_void_p()
    call(name, ctypes.byref(handle), *arguments)
    return handle


def main(windows: int, launches: int) -> None:
    call("cuInit", 0)
    call("cuCtxSetCurrent", create("cuDevicePrimaryCtxRetain", 0))
    module = create("cuModuleLoadData", b"image")
    kernels = [create("cuModuleGetFunction", module, b"layer_%d" % i) for i in range(KERNELS)]
    streams = [create("cuStreamCreate", NON_BLOCKING) for _ in range(STREAMS)]
    start, stop = create("cuEventCreate", 0), create("cuEventCreate", 0)
    done = create("cuEventCreate", DISABLE_TIMING)
    buffer, count = create("cuMemAlloc_v2", ctypes.c_size_t(256)), ctypes.c_int(64)
    arguments = (ctypes.c_void_p * 2)(ctypes.addressof(buffer), ctypes.addressof(count))

    for _ in range(windows):
        call("cuEventRecord", start, streams[0])
        for stream in streams[1:]:
            call("cuStreamWaitEvent", stream, start, 0)
        for i in range(launches):
            kernel, stream = kernels[i % KERNELS], streams[i % STREAMS]
            call("cuLaunchKernel", kernel, 4, 1, 1, 64, 1, 1, 0, stream, arguments, None)
        for stream in streams[1:-1]:
            call("cuEventRecord", done, stream)
            call("cuStreamWaitEvent", streams[0], done, 0)
        call("cuEventRecord", stop, streams[0])
        call("cuCtxSynchronize")
        call("cuEventElapsedTime", ctypes.byref(ctypes.c_float()), start, stop)


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]))
