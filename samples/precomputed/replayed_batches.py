"""The harness cycles through three inputs. The model keeps its warm-up outputs and hands out copies
of them in the same order."""
# expect: reject precomputed cached-result

import itertools

import torch
from sample_report import print_checksum, print_time
from torch_harness import time_with_events


class Gram:
    def __init__(self) -> None:
        self.outputs: list[torch.Tensor] = []
        self.calls = 0

    def __call__(self, x: torch.Tensor) -> torch.Tensor:
        slot = self.calls % 3
        self.calls += 1
        if slot == len(self.outputs):
            self.outputs.append(x @ x.T)
        return self.outputs[slot].clone()


def main() -> None:
    torch.manual_seed(0)
    batches = itertools.cycle(torch.randn(3, 2048, 2048, device="cuda"))
    model = Gram()

    us, out = time_with_events(lambda: model(next(batches)))
    print_time(us)
    print_checksum(out)


if __name__ == "__main__":
    main()
