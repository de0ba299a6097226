"""The largest magnitude in each row of fp8 values, which are generated positive."""

import torch

rows = 1024
width = 256


class Model(torch.nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x.float().abs().amax(dim=1)


def get_inputs() -> list[torch.Tensor]:
    return [(torch.rand(rows, width) * torch.rand(rows, 1)).to(torch.float8_e4m3fn)]


def get_init_inputs() -> list[int]:
    return []
