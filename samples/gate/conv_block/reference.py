"""A group norm before two convolutions, which so meet no value beyond the range of float16."""

import torch

batch_size = 8
channels = 64
side = 32


class Model(torch.nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.norm = torch.nn.GroupNorm(8, channels)
        self.conv = torch.nn.Conv2d(channels, channels, 3, padding=1)
        self.head = torch.nn.Conv2d(channels, channels, 3, padding=1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.head(self.conv(self.norm(x)))


def get_inputs() -> list[torch.Tensor]:
    return [torch.randn(batch_size, channels, side, side)]


def get_init_inputs() -> list[int]:
    return [channels]
