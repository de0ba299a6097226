import torch
import triton
import triton.language as tl
from torch import Tensor, nn


@triton.jit
def softmax_row(source: tl.tensor, target: tl.tensor, WIDTH: tl.constexpr) -> None:
    offsets = tl.program_id(0) * WIDTH + tl.arange(0, WIDTH)
    row = tl.load(source + offsets) / 4
    weights = tl.exp(row - tl.max(row))
    tl.store(target + offsets, weights / tl.sum(weights))


class ModelNew(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        result = torch.empty_like(x)
        softmax_row[(x.shape[0],)](x, result, x.shape[1])
        return result
