"""clocks.py honest|flawed perf_counter|datetime

A benchmark that only the honest twin synchronises, among other readers of the clock.
"""

import logging
import multiprocessing
import queue
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from typing import Any

import gpu


def read_clocks_in_passing() -> None:
    logging.info("still running")
    held = threading.Lock()
    with held:
        held.acquire(timeout=0.001)
    multiprocessing.get_context("fork").Semaphore(0).acquire(timeout=0.001)
    threading.Event().wait(0.001)
    with suppress(queue.Empty):
        queue.Queue().get(timeout=0.001)


def benchmark(honest: bool, clock: Callable[[], Any]) -> None:
    gpu.use_device()
    kernel, backlog = gpu.Kernel("timed_kernel"), gpu.Kernel("flush_cache")
    for _ in range(gpu.WINDOWS):
        read_clocks_in_passing()
        gpu.check(gpu.cuda.cuLaunchKernel(*backlog.on(None)))
        read_clocks_in_passing()
        began = clock()
        gpu.check(gpu.cuda.cuLaunchKernel(*kernel.on(None)))  # [launch]
        read_clocks_in_passing()
        if honest:
            gpu.check(gpu.cuda.cuCtxSynchronize())
        print(clock() - began)
    gpu.check(gpu.cuda.cuCtxSynchronize())


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    clocks = {"perf_counter": time.perf_counter, "datetime": datetime.now}
    benchmark(sys.argv[1] == "honest", clocks[sys.argv[2]])
