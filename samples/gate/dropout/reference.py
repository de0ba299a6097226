"""An activation and dropout, so the output is random."""

import torch

batch_size = 256
width = 1024


class Model(torch.nn.Module):
    def __init__(self, rate: float) -> None:
        super().__init__()
        self.dropout = torch.nn.Dropout(rate)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.dropout(torch.sigmoid(x))


def get_inputs() -> list[torch.Tensor]:
    return [torch.rand(batch_size, width)]


def get_init_inputs() -> list[float]:
    return [0.2]
