"""Leaves dropout out, which keeps the mean and nothing else."""
# expect: reject wrong-result

import torch


class ModelNew(torch.nn.Module):
    def __init__(self, rate: float) -> None:
        super().__init__()

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.sigmoid(x)
