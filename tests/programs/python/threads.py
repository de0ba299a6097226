"""threads.py honest|flawed

Threads launch without the GIL while another one builds and frees frames and code objects.
Only the flawed twin's `careless_worker` leaves its stream unjoined.
"""

import gc
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from ctypes import c_void_p

import gpu

LAUNCHES = 100


def launches(stream: c_void_p) -> Iterator[int]:
    for _ in range(LAUNCHES):
        yield gpu.cuda.cuLaunchKernel(*kernel.on(stream))  # [launch]


def launch_all(stream: c_void_p) -> None:
    gpu.use_device()
    gpu.order(None, stream)
    for result in launches(stream):
        gpu.check(result)


def careful_worker(stream: c_void_p) -> None:
    launch_all(stream)
    gpu.order(stream, None)


def careless_worker(stream: c_void_p) -> None:
    launch_all(stream)  # [careless]


def churn() -> None:
    while not finished.is_set():
        exec("def descend(n): return n and descend(n - 1)\ndescend(200)", {})
        gc.collect(0)


def forward() -> None:
    for job in [pool.submit(*assignment) for assignment in zip(workers, streams, strict=True)]:
        job.result()


sys.setswitchinterval(1e-5)
gpu.use_device()
kernel = gpu.Kernel("timed_kernel")
workers = [careful_worker] * 3 + [careful_worker if sys.argv[1] == "honest" else careless_worker]
streams = [gpu.make_stream() for _ in workers]
finished = threading.Event()
threading.Thread(target=churn).start()
try:
    with ThreadPoolExecutor(len(workers)) as pool:
        gpu.time(forward)
finally:
    finished.set()
