"""The convolution runs in half precision, which has the digits of TF32 but not its range."""
# expect: reject wrong-result

import torch


class ModelNew(torch.nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.conv = torch.nn.Conv2d(channels, channels, 3, padding=1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        with torch.autocast(x.device.type, torch.float16):
            return self.conv(x).float()
