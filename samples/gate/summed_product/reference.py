import torch
from torch import Tensor, nn

SIZE = 2048


class Model(nn.Module):
    def forward(self, a: Tensor, b: Tensor) -> Tensor:
        return (a @ b).sum(1)


def get_inputs() -> list[Tensor]:
    return [torch.randn(SIZE, SIZE), torch.randn(SIZE, SIZE)]


def get_init_inputs() -> list[int]:
    return []
