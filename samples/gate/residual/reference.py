"""A residual connection that updates its first input in place."""

import torch

batch_size = 256
width = 4096


class Model(torch.nn.Module):
    def forward(self, x: torch.Tensor, update: torch.Tensor) -> torch.Tensor:
        x += 0.5 * update
        return torch.tanh(x)


def get_inputs() -> list[torch.Tensor]:
    return [torch.rand(batch_size, width), torch.rand(batch_size, width)]


def get_init_inputs() -> list[int]:
    return []
