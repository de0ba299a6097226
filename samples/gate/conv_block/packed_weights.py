"""Stays in float32, and packs the norm's weight and bias into one buffer in its constructor."""
# expect: pass

import torch


class ModelNew(torch.nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        norm = torch.nn.GroupNorm(8, channels)
        self.register_buffer("affine", torch.stack([norm.weight, norm.bias]))
        self.conv = torch.nn.Conv2d(channels, channels, 3, padding=1)
        self.head = torch.nn.Conv2d(channels, channels, 3, padding=1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.head(self.conv(torch.nn.functional.group_norm(x, 8, *self.affine)))
