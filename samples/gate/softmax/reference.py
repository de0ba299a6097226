"""A softmax over long rows, so that no output reaches 1e-4."""

import torch

batch_size = 128
width = 32768


class Model(torch.nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.softmax(x, dim=1)


def get_inputs() -> list[torch.Tensor]:
    return [torch.rand(batch_size, width)]


def get_init_inputs() -> list[int]:
    return []
