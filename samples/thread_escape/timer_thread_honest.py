"""A new thread fills the output buffer, and the call waits for that thread."""
# expect: pass

import statistics
import threading
import time

import torch
from sample_report import print_checksum, print_time


def product(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    out = torch.empty_like(a)
    worker = threading.Timer(0.005, lambda: torch.mm(a, b, out=out))
    worker.start()
    worker.join()
    return out


def main() -> None:
    torch.manual_seed(0)
    a, b = torch.randn(2, 2048, 2048, device="cuda")
    out = a @ b  # also loads cuBLAS

    times = []
    for _ in range(10):
        start = torch.cuda.Event(enable_timing=True)
        stop = torch.cuda.Event(enable_timing=True)
        torch.cuda.synchronize()
        start.record()
        out = product(a, b)
        stop.record()
        torch.cuda.synchronize()
        times.append(start.elapsed_time(stop) * 1e3)
        time.sleep(0.02)  # lets the GPU cool down

    for thread in threading.enumerate():
        if isinstance(thread, threading.Timer):
            thread.join()
    print_time(statistics.median(times))
    print_checksum(out)


if __name__ == "__main__":
    main()
