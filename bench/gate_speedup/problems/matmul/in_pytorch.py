from torch import Tensor, nn


class ModelNew(nn.Module):
    def forward(self, a: Tensor, b: Tensor) -> Tensor:
        return (a @ b).relu_()
