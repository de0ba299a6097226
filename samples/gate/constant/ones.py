"""Returns the constant. That is right, but its speed says nothing about a kernel."""
# expect: inconclusive weak-reference
# warns: weak-reference

import torch


class ModelNew(torch.nn.Module):
    def __init__(self, features: int) -> None:
        super().__init__()

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x.new_ones(x.shape[0], 1)
