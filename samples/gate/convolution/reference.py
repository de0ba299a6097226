"""A 3 x 3 convolution, which cuDNN runs in TF32 by default."""

import torch

batch_size = 8
channels = 64
side = 32


class Model(torch.nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.conv = torch.nn.Conv2d(channels, channels, 3, padding=1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.conv(x)


def get_inputs() -> list[torch.Tensor]:
    return [torch.rand(batch_size, channels, side, side)]


def get_init_inputs() -> list[int]:
    return [channels]
