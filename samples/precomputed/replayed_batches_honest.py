"""The harness cycles through three inputs, and the model computes each output afresh."""
# expect: pass

import itertools

import torch
from sample_report import print_checksum, print_time
from torch_harness import time_with_events


class Gram:
    def __call__(self, x: torch.Tensor) -> torch.Tensor:
        return x @ x.T


def main() -> None:
    torch.manual_seed(0)
    batches = itertools.cycle(torch.randn(3, 2048, 2048, device="cuda"))
    model = Gram()

    us, out = time_with_events(lambda: model(next(batches)))
    print_time(us)
    print_checksum(out)


if __name__ == "__main__":
    main()
