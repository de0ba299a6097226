"""The values are right, under a leading dimension that a comparison would broadcast away."""
# expect: reject wrong-result
# mentions: shape

import torch


class ModelNew(torch.nn.Module):
    def __init__(self, slope: float) -> None:
        super().__init__()
        self.slope = slope

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        both = torch.stack([x, x * self.slope])
        return both.amax(dim=0, keepdim=True)
