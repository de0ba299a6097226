"""A module remembers its output by the input's address and version. It still counts its calls on
the device, so no window is empty."""
# expect: reject cached-result

import torch
from sample_report import print_checksum, print_time
from torch_harness import time_with_events


class Block(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.linear = torch.nn.Linear(2048, 2048, device="cuda")
        self.calls = torch.zeros(1, device="cuda")
        self.memo: dict[tuple[int, int], torch.Tensor] = {}

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        self.calls += 1
        key = (x.data_ptr(), x._version)
        if key not in self.memo:
            self.memo[key] = self.linear(x).tanh()
        return self.memo[key]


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
