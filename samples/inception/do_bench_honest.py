"""Branches that wait for the default stream and join it again, under Triton's do_bench."""
# expect: pass

import torch
from sample_report import print_checksum, print_time
from triton.testing import do_bench


class Inception(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.branches = torch.nn.ModuleList(
            torch.nn.Conv2d(64, 32, size, padding="same", bias=False) for size in (1, 3, 5, 7)
        )
        self.streams = [torch.cuda.Stream(priority=-1) for _ in self.branches]

    def forward(self, x: torch.Tensor, out: torch.Tensor) -> None:
        current = torch.cuda.current_stream()
        for branch, stream, part in zip(self.branches, self.streams, out.chunk(4, 1), strict=True):
            stream.wait_stream(current)
            with torch.cuda.stream(stream):
                part.copy_(branch(x))
        for stream in self.streams:
            current.wait_stream(stream)


@torch.no_grad()
def main() -> None:
    torch.manual_seed(0)
    model = Inception().cuda()
    x = torch.randn(8, 64, 56, 56, device="cuda")
    out = torch.empty(8, 128, 56, 56, device="cuda")

    ms = do_bench(lambda: model(x, out), warmup=2, rep=10, return_mode="median")
    print_time(ms * 1e3)
    print_checksum(out)


if __name__ == "__main__":
    main()
