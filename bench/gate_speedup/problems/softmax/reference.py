"""A scaled softmax over 16 MiB: about 10 µs in one kernel."""

import torch
from torch import Tensor, nn


class Model(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        shifted = x / 4 - (x / 4).amax(1, keepdim=True)
        return shifted.exp() / shifted.exp().sum(1, keepdim=True)


def get_inputs() -> list[Tensor]:
    return [torch.randn(2048, 2048)]


def get_init_inputs() -> list[object]:
    return []
