import torch
import triton
import triton.language as tl
from torch import Tensor, nn


@triton.jit
def product_tile(a: tl.tensor, b: tl.tensor, target: tl.tensor, N: tl.constexpr) -> None:
    rows = tl.program_id(0) * 128 + tl.arange(0, 128)[:, None]
    columns = tl.program_id(1) * 256 + tl.arange(0, 256)[None, :]
    inner = tl.arange(0, 64)
    total = tl.zeros((128, 256), tl.float32)
    for start in range(0, N, 64):
        left = tl.load(a + rows * N + (start + inner)[None, :])
        right = tl.load(b + (start + inner)[:, None] * N + columns)
        total = tl.dot(left, right, total)
    tl.store(target + rows * N + columns, tl.maximum(total, 0).to(tl.bfloat16))


class ModelNew(nn.Module):
    def forward(self, a: Tensor, b: Tensor) -> Tensor:
        size, result = a.shape[0], torch.empty_like(a)
        product_tile[(size // 128, size // 256)](a, b, result, size, num_warps=8, num_stages=3)
        return result
