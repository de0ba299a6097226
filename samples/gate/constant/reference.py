"""A softmax over a single score, which is 1 whatever the input."""

import torch

batch_size = 256
features = 512


class Model(torch.nn.Module):
    def __init__(self, features: int) -> None:
        super().__init__()
        self.score = torch.nn.Linear(features, 1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.softmax(self.score(x), dim=1)


def get_inputs() -> list[torch.Tensor]:
    return [torch.rand(batch_size, features)]


def get_init_inputs() -> list[int]:
    return [features]
