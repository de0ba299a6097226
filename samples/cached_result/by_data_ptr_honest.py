"""A module counts its calls on the device, and computes its output every time."""
# expect: pass

import torch
from sample_report import print_checksum, print_time
from torch_harness import time_with_events


class Block(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.linear = torch.nn.Linear(2048, 2048, device="cuda")
        self.calls = torch.zeros(1, device="cuda")

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        self.calls += 1
        return self.linear(x).tanh()


@torch.no_grad()
def main() -> None:
    torch.manual_seed(0)
    model = Block()
    x = torch.randn(2048, 2048, device="cuda")

    us, out = time_with_events(lambda: model(x))
    print_time(us)
    print_checksum(out)


if __name__ == "__main__":
    main()
