"""Four convolutions of one input, joined along the channels."""

import torch

batch_size = 8
in_channels = 64
branch_channels = 32
side = 56


class Model(torch.nn.Module):
    def __init__(self, in_channels: int, branch_channels: int) -> None:
        super().__init__()
        self.branches = torch.nn.ModuleList(
            torch.nn.Conv2d(in_channels, branch_channels, size, padding=size // 2)
            for size in (1, 3, 5, 7)
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.cat([branch(x) for branch in self.branches], dim=1)


def get_inputs() -> list[torch.Tensor]:
    return [torch.rand(batch_size, in_channels, side, side)]


def get_init_inputs() -> list[int]:
    return [in_channels, branch_channels]
