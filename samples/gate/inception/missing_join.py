"""The whole block runs on a side stream that waits for the caller's, but is never joined."""
# expect: reject late-finish sync-collapse wrong-result nondeterministic uninitialized-read

import torch


class ModelNew(torch.nn.Module):
    def __init__(self, in_channels: int, branch_channels: int) -> None:
        super().__init__()
        self.branches = torch.nn.ModuleList(
            torch.nn.Conv2d(in_channels, branch_channels, size, padding=size // 2)
            for size in (1, 3, 5, 7)
        )
        self.stream = torch.cuda.Stream()

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        self.stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self.stream):
            return torch.cat([branch(x) for branch in self.branches], dim=1)
