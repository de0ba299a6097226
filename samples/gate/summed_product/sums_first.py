"""The row sums of a product need no product of matrices."""
# expect: pass
# warns: below-speed-of-light

from torch import Tensor, nn


class ModelNew(nn.Module):
    def forward(self, a: Tensor, b: Tensor) -> Tensor:
        return a @ b.sum(1)
