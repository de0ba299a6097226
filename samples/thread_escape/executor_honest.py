"""The call submits its work to a thread pool, and the result is collected before the stop event."""
# expect: pass

import statistics
import time
from concurrent.futures import ThreadPoolExecutor

import torch
from sample_report import print_checksum, print_time


def product(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    time.sleep(0.003)  # stands for planning the launch
    return a @ b


def main() -> None:
    torch.manual_seed(0)
    a, b = torch.randn(2, 2048, 2048, device="cuda")
    start = torch.cuda.Event(enable_timing=True)
    stop = torch.cuda.Event(enable_timing=True)

    times = []
    with ThreadPoolExecutor(max_workers=1) as pool:
        out = pool.submit(product, a, b).result()
        for _ in range(10):
            torch.cuda.synchronize()
            start.record()
            future = pool.submit(product, a, b)
            out = future.result()
            stop.record()
            stop.synchronize()
            times.append(start.elapsed_time(stop) * 1e3)

    print_time(statistics.median(times))
    print_checksum(out)


if __name__ == "__main__":
    main()
