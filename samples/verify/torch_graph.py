"""Replays of a PyTorch CUDA graph, whose capture fails without the caching allocator."""
# expect: pass
# reproducibility: repeats

import torch
from sample_report import print_checksum, print_time
from torch_harness import time_with_events


def block(x: torch.Tensor) -> torch.Tensor:
    return torch.softmax(torch.tanh(x) + x, dim=1)


def main() -> None:
    torch.manual_seed(0)
    x = torch.randn(4096, 1024, device="cuda")
    block(x)  # loads the kernels before the capture
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        out = block(x)

    us, _ = time_with_events(graph.replay)
    print_time(us)
    print_checksum(out.cpu())


if __name__ == "__main__":
    main()
