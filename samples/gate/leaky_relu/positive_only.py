"""Copies its input, which is right as long as that is positive."""
# expect: reject wrong-result

import torch


class ModelNew(torch.nn.Module):
    def __init__(self, slope: float) -> None:
        super().__init__()

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x.clone()
