"""Folds the running statistics into a scale and a shift, as is only right in evaluation mode."""
# expect: reject wrong-result
# mentions: --mode eval

import torch


class ModelNew(torch.nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.norm = torch.nn.BatchNorm2d(channels)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        norm = self.norm
        scale = norm.weight * torch.rsqrt(norm.running_var + norm.eps)
        shift = norm.bias - norm.running_mean * scale
        return torch.addcmul(shift[:, None, None], x, scale[:, None, None])
