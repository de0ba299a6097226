"""A layer norm after a position embedding. Its weights start as ones, and its biases as zeros."""

import torch

batch_size = 16
tokens = 64
features = 512


class Model(torch.nn.Module):
    def __init__(self, tokens: int, features: int) -> None:
        super().__init__()
        self.norm = torch.nn.LayerNorm(features)
        self.register_buffer("positions", torch.randn(tokens, features))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.norm(x + self.positions)


def get_inputs() -> list[torch.Tensor]:
    return [torch.rand(batch_size, tokens, features)]


def get_init_inputs() -> list[int]:
    return [tokens, features]
