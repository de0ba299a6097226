"""An operator launches on whichever stream is current, so the timed graph holds its kernel."""
# expect: pass

import torch
from sample_report import print_checksum, print_time
from torch_harness import time_with_events


class Sine:
    def __init__(self, like: torch.Tensor) -> None:
        self.out = torch.empty_like(like)

    def __call__(self, x: torch.Tensor) -> torch.Tensor:
        return torch.sin(x, out=self.out)


def main() -> None:
    torch.manual_seed(0)
    x = torch.randn(32 << 20, device="cuda")
    sine = Sine(x)
    sine(x)

    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        out = sine(x)

    us, _ = time_with_events(graph.replay)
    print_time(us)
    print_checksum(out)


if __name__ == "__main__":
    main()
