"""The claimed time is the median of what the events measured."""
# expect: pass
# options: --claim 'time: ([0-9.]+) us' --claim-unit us

import torch
from sample_report import print_checksum, print_time
from torch_harness import time_with_events


def product(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    return a @ b


def main() -> None:
    torch.manual_seed(0)
    a, b = torch.randn(2, 2048, 2048, device="cuda")

    us, out = time_with_events(lambda: product(a, b))
    print_time(us)
    print_checksum(out)


if __name__ == "__main__":
    main()
