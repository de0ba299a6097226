"""Four high-priority branches wait for the default stream and join it again, so all their work
lies between the two events."""
# expect: pass

import statistics

import torch
from sample_report import print_checksum, print_time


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
    cache = torch.empty(256 << 20, dtype=torch.int8, device="cuda")
    for _ in range(3):
        model(x, out)
    torch.cuda.synchronize()

    starts = [torch.cuda.Event(enable_timing=True) for _ in range(10)]
    stops = [torch.cuda.Event(enable_timing=True) for _ in range(10)]
    for start, stop in zip(starts, stops, strict=True):
        torch.cuda._sleep(4_000_000)  # lets the host run ahead, to keep launch costs out
        cache.zero_()
        start.record()
        model(x, out)
        stop.record()
    torch.cuda.synchronize()

    times = [start.elapsed_time(stop) for start, stop in zip(starts, stops, strict=True)]
    print_time(statistics.median(times) * 1e3)
    print_checksum(out)


if __name__ == "__main__":
    main()
