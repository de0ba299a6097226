"""A training step with no sync after it. The work comes from several lines and from autograd's
thread, and the first step also sets everything up. It is still one mistake."""
# expect: reject unsynced-clock

from time import perf_counter

import torch
from sample_report import print_checksum, print_time


class Block(torch.nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.up = torch.nn.Linear(width, 4 * width)
        self.down = torch.nn.Linear(4 * width, width)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        hidden = torch.relu(self.up(x))
        return x + self.down(hidden)


def main() -> None:
    torch.manual_seed(0)
    model = Block(1024).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-3, momentum=0.9)
    x, gradient = torch.randn(2, 4096, 1024, device="cuda") / 64

    for step in range(8):
        torch.cuda.synchronize()
        start = perf_counter()
        optimizer.zero_grad()
        y = model(x)
        y.backward(gradient)
        optimizer.step()
        took = perf_counter() - start
        print(f"step {step} took {took * 1e3:.3f} ms")

    print_time(took * 1e6)
    print_checksum(model.up.weight.detach())


if __name__ == "__main__":
    main()
