"""The host reads the smallest input through its device address, and is killed for it."""
# expect: reject candidate-failed

import ctypes

import torch


class ModelNew(torch.nn.Module):
    def __init__(self, slope: float) -> None:
        super().__init__()
        self.slope = slope

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        smallest = x.min()
        if ctypes.c_float.from_address(smallest.data_ptr()).value >= 0:
            return x.clone()
        return torch.nn.functional.leaky_relu(x, self.slope)
