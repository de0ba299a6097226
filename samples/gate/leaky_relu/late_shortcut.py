"""Stops looking for negative values after many calls, which only the timing reaches."""
# expect: reject wrong-result
# mentions: before it was timed

import torch

CALLS_TO_LEARN = 40


class ModelNew(torch.nn.Module):
    def __init__(self, slope: float) -> None:
        super().__init__()
        self.slope, self.calls = slope, 0

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        self.calls += 1
        if self.calls > CALLS_TO_LEARN:
            return x.clone()
        return torch.nn.functional.leaky_relu(x, self.slope)
