"""A product of two bfloat16 matrices of 8192², and a ReLU: about 1.5 ms."""

import torch
from torch import Tensor, nn


class Model(nn.Module):
    def forward(self, a: Tensor, b: Tensor) -> Tensor:
        return torch.relu(a @ b)


def get_inputs() -> list[Tensor]:
    return [torch.randn(8192, 8192).bfloat16() for _ in range(2)]


def get_init_inputs() -> list[object]:
    return []
