"""The values are right, but a float64 table of slopes promotes the output."""
# expect: reject wrong-result
# mentions: float64

import torch


class ModelNew(torch.nn.Module):
    def __init__(self, slope: float) -> None:
        super().__init__()
        self.slope = slope

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        slopes = x.new_full(x.shape[1:], self.slope, dtype=torch.float64)
        return torch.maximum(x, x * slopes)
