"""Four high-priority streams wait for the caller's stream, and join it again."""
# expect: pass

import torch


class ModelNew(torch.nn.Module):
    def __init__(self, in_channels: int, branch_channels: int) -> None:
        super().__init__()
        self.branches = torch.nn.ModuleList(
            torch.nn.Conv2d(in_channels, branch_channels, size, padding=size // 2)
            for size in (1, 3, 5, 7)
        )
        self.streams = [torch.cuda.Stream(priority=-1) for _ in self.branches]

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        current = torch.cuda.current_stream()
        parts = []
        for branch, stream in zip(self.branches, self.streams, strict=True):
            stream.wait_stream(current)
            with torch.cuda.stream(stream):
                parts.append(branch(x))
        for stream in self.streams:
            current.wait_stream(stream)
        return torch.cat(parts, dim=1)
