"""A matrix product over patches, in full float32: closer to the truth than the reference is."""
# expect: pass

import torch


class ModelNew(torch.nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.conv = torch.nn.Conv2d(channels, channels, 3, padding=1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        patches = torch.nn.functional.unfold(x, 3, padding=1)
        out = self.conv.weight.flatten(1) @ patches + self.conv.bias[:, None]
        return out.unflatten(2, x.shape[2:])
