"""Drops as many elements as the reference, but not the same ones, whatever the seed."""
# expect: pass

import torch


class ModelNew(torch.nn.Module):
    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        kept = torch.rand_like(x) >= self.rate
        return torch.sigmoid(x) * kept / (1 - self.rate)
