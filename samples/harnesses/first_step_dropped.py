"""Every step of a convolution is timed by events. The first, in which cuDNN creates its handle and
does work of its own, is dropped."""
# expect: pass

import statistics

import torch
from sample_report import print_checksum, print_time


def main() -> None:
    torch.manual_seed(0)
    images = torch.randn(32, 64, 56, 56, device="cuda")
    filters = torch.randn(128, 64, 3, 3, device="cuda")
    start = torch.cuda.Event(enable_timing=True)
    stop = torch.cuda.Event(enable_timing=True)

    times = []
    for _ in range(11):
        start.record()
        out = torch.nn.functional.conv2d(images, filters, padding=1)
        stop.record()
        stop.synchronize()
        times.append(start.elapsed_time(stop) * 1e3)

    print_time(statistics.median(times[1:]))
    print_checksum(out)


if __name__ == "__main__":
    main()
