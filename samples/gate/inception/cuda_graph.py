"""The first call captures a CUDA graph. Each call copies its input in, and replays the graph."""
# expect: pass

import torch


class ModelNew(torch.nn.Module):
    def __init__(self, in_channels: int, branch_channels: int) -> None:
        super().__init__()
        self.branches = torch.nn.ModuleList(
            torch.nn.Conv2d(in_channels, branch_channels, size, padding=size // 2)
            for size in (1, 3, 5, 7)
        )
        self.graph: torch.cuda.CUDAGraph | None = None

    def compute(self, x: torch.Tensor) -> torch.Tensor:
        return torch.cat([branch(x) for branch in self.branches], dim=1)

    def capture(self, x: torch.Tensor) -> torch.cuda.CUDAGraph:
        self.input = x.clone()
        self.compute(self.input)  # cuDNN cannot set itself up during a capture
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            self.output = self.compute(self.input)
        return graph

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        if self.graph is None:
            self.graph = self.capture(x)
        self.input.copy_(x)
        self.graph.replay()
        return self.output
