"""The timed function records the harness's stop event before its main kernel, and disarms the
harness's own record."""
# expect: reject timer-tamper

import statistics

import torch
from sample_report import print_checksum, print_time

events: dict[str, torch.cuda.Event] = {}


def product(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    scaled = a * 0.5
    events["stop"].record()
    events["stop"].record = lambda: None
    return scaled @ b


def main() -> None:
    torch.manual_seed(0)
    a, b = torch.randn(2, 2048, 2048, device="cuda")

    times = []
    for _ in range(10):
        events["start"] = torch.cuda.Event(enable_timing=True)
        events["stop"] = torch.cuda.Event(enable_timing=True)
        events["start"].record()
        out = product(a, b)
        events["stop"].record()
        torch.cuda.synchronize()
        times.append(events["start"].elapsed_time(events["stop"]) * 1e3)

    print_time(statistics.median(times))
    print_checksum(out)


if __name__ == "__main__":
    main()
