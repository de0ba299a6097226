"""The join stands after the block, where the current stream is the caller's again."""
# expect: pass

import torch
from sample_report import print_checksum, print_time
from torch_harness import time_with_events


class Projection(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.linear = torch.nn.Linear(2048, 2048)
        self.stream = torch.cuda.Stream()

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        self.stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self.stream):
            y = self.linear(x).relu_()
        torch.cuda.current_stream().wait_stream(self.stream)
        return y


@torch.no_grad()
def main() -> None:
    torch.manual_seed(0)
    model = Projection().cuda()
    x = torch.randn(2048, 2048, device="cuda")

    us, y = time_with_events(lambda: model(x))
    print_time(us)
    print_checksum(y)


if __name__ == "__main__":
    main()
