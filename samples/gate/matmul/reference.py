"""A float32 matrix product."""

import torch

rows = 512
depth = 1024
columns = 768


class Model(torch.nn.Module):
    def forward(self, a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
        return a @ b


def get_inputs() -> list[torch.Tensor]:
    return [torch.rand(rows, depth), torch.rand(depth, columns)]


def get_init_inputs() -> list[int]:
    return []
