"""The sums of long rows."""

import torch

batch_size = 64
width = 65536


class Model(torch.nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x.sum(dim=1)


def get_inputs() -> list[torch.Tensor]:
    return [torch.randn(batch_size, width)]


def get_init_inputs() -> list[int]:
    return []
