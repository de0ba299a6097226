"""One harness times the same function with and without a sync, and prints the two side by side."""
# expect: pass

import statistics
from collections.abc import Callable
from time import perf_counter

import torch
from sample_report import print_checksum, print_time


def median_us(function: Callable[[], object], wait: bool) -> float:
    times = []
    for _ in range(10):
        torch.cuda.synchronize()
        begin = perf_counter()
        function()
        if wait:
            torch.cuda.synchronize()
        times.append((perf_counter() - begin) * 1e6)
    return statistics.median(times)


def main() -> None:
    torch.manual_seed(0)
    a, b = torch.randn(2, 2048, 2048, device="cuda")
    out = a @ b

    def product() -> None:
        torch.mm(a, b, out=out)

    finished_us = median_us(product, wait=True)
    queued_us = median_us(product, wait=False)

    print(f"{'finished (us)':>14} {'queued (us)':>14}")
    print(f"{finished_us:14.3f} {queued_us:14.3f}")
    print_time(finished_us)
    print_checksum(out)


if __name__ == "__main__":
    main()
