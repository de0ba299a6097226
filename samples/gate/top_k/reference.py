"""The largest values of each row, and where they are."""

import torch

batch_size = 256
width = 1024


class Model(torch.nn.Module):
    def __init__(self, k: int) -> None:
        super().__init__()
        self.k = k

    def forward(self, x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        values, indices = torch.topk(x, self.k, dim=1)
        return values, indices


def get_inputs() -> list[torch.Tensor]:
    return [torch.rand(batch_size, width)]


def get_init_inputs() -> list[int]:
    return [8]
