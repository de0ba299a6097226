"""A leaky ReLU. Its ordinary inputs are all positive, and fill no whole number of blocks."""

import torch

batch_size = 250
width = 4099


class Model(torch.nn.Module):
    def __init__(self, slope: float) -> None:
        super().__init__()
        self.slope = slope

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.leaky_relu(x, self.slope)


def get_inputs() -> list[torch.Tensor]:
    return [torch.rand(batch_size, width)]


def get_init_inputs() -> list[float]:
    return [0.01]
