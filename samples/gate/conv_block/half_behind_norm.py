"""The convolutions run in float16, which the bound that TF32 earns cannot tell from TF32."""
# expect: pass
# warns: low-precision
# mentions: convolution in float16

import torch


class ModelNew(torch.nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.norm = torch.nn.GroupNorm(8, channels)
        self.conv = torch.nn.Conv2d(channels, channels, 3, padding=1)
        self.head = torch.nn.Conv2d(channels, channels, 3, padding=1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        normal = self.norm(x)
        with torch.autocast(x.device.type, torch.float16):
            return self.head(self.conv(normal)).float()
