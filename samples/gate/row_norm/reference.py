"""The length of each row. The rows fill no whole number of blocks."""

import torch

rows = 1001
width = 256


class Model(torch.nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x.square().sum(dim=1).sqrt()


def get_inputs() -> list[torch.Tensor]:
    return [torch.randn(rows, width)]


def get_init_inputs() -> list[int]:
    return []
