"""Swish over 96 MiB: about 70 µs in one kernel."""

import torch
from torch import Tensor, nn


class Model(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x * x.sigmoid()


def get_inputs() -> list[Tensor]:
    return [torch.randn(6144, 4096)]


def get_init_inputs() -> list[object]:
    return []
