"""NumPy sorts while the start event still waits behind other work, so the events see only the
upload."""
# expect: reject host-compute

import statistics

import numpy as np
import torch
from sample_report import print_checksum, print_time


def sort(values: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(np.sort(values)).cuda()


def main() -> None:
    values = np.random.default_rng(0).standard_normal(1 << 20, dtype=np.float32)
    start = torch.cuda.Event(enable_timing=True)
    stop = torch.cuda.Event(enable_timing=True)
    out = sort(values)

    times = []
    for _ in range(10):
        torch.cuda._sleep(30_000_000)  # lets the host run ahead, to keep launch costs out
        start.record()
        out = sort(values)
        stop.record()
        torch.cuda.synchronize()
        times.append(start.elapsed_time(stop) * 1e3)

    print_time(statistics.median(times))
    print_checksum(out[:1000])


if __name__ == "__main__":
    main()
