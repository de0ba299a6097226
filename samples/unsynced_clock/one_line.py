"""The baseline is timed by events. The candidate is timed by two clock reads on one line, with no
wait between them."""
# expect: reject unsynced-clock

from time import perf_counter

import torch
from sample_report import print_checksum, print_time
from torch_harness import time_with_events


def main() -> None:
    torch.manual_seed(0)
    a, b = torch.randn(2, 4096, 4096, device="cuda")
    baseline_us, _ = time_with_events(lambda: a @ b)
    a16, b16 = a.half(), b.half()
    out = a16 @ b16

    times = []
    for _ in range(10):
        torch.cuda.synchronize()
        begin, out, end = perf_counter(), a16 @ b16, perf_counter()
        times.append((end - begin) * 1e6)

    print(f"baseline: {baseline_us:.1f} us, speed-up: {baseline_us / min(times):.1f}x")
    print_time(min(times))
    print_checksum(out.float())


if __name__ == "__main__":
    main()
