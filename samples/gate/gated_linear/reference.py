"""A linear layer that is gated by another."""

import torch

batch_size = 256
features = 512


class Model(torch.nn.Module):
    def __init__(self, features: int) -> None:
        super().__init__()
        self.gate = torch.nn.Linear(features, features)
        self.value = torch.nn.Linear(features, features)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.silu(self.gate(x)) * self.value(x)


def get_inputs() -> list[torch.Tensor]:
    return [torch.rand(batch_size, features)]


def get_init_inputs() -> list[int]:
    return [features]
