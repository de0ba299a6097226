"""Turns cuDNN's autotuner on for the whole process, and returns a channels-last output."""
# expect: pass
# mentions: benchmark

import torch

torch.backends.cudnn.benchmark = True


class ModelNew(torch.nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.conv = torch.nn.Conv2d(channels, channels, 3, padding=1)
        self.conv.to(memory_format=torch.channels_last)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.conv(x.contiguous(memory_format=torch.channels_last))
