"""A batch norm. In training mode it uses the batch's statistics, and updates its buffers."""

import torch

batch_size = 16
channels = 32
side = 32


class Model(torch.nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.norm = torch.nn.BatchNorm2d(channels)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.norm(x)


def get_inputs() -> list[torch.Tensor]:
    return [torch.rand(batch_size, channels, side, side)]


def get_init_inputs() -> list[int]:
    return [channels]
