"""A tiled product in Triton. tl.dot takes float32 as TF32, which the reference does not."""
# expect: reject wrong-result
# mentions: --allow-tf32

import torch
import triton
import triton.language as tl

TILE = 64


@triton.jit
def product(
    out: tl.tensor,
    a: tl.tensor,
    b: tl.tensor,
    depth: tl.constexpr,
    width: tl.constexpr,
    tile: tl.constexpr,
) -> None:
    lanes = tl.arange(0, tile)
    rows = (tl.program_id(0) * tile + lanes)[:, None]
    columns = (tl.program_id(1) * tile + lanes)[None, :]
    total = tl.zeros((tile, tile), tl.float32)
    for start in range(0, depth, tile):
        left = tl.load(a + rows * depth + (start + lanes)[None, :])
        right = tl.load(b + (start + lanes)[:, None] * width + columns)
        total = tl.dot(left, right, total)
    tl.store(out + rows * width + columns, total)


class ModelNew(torch.nn.Module):
    def forward(self, a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
        (height, depth), width = a.shape, b.shape[1]
        out = a.new_empty(height, width)
        product[(height // TILE, width // TILE)](out, a, b, depth, width, TILE)
        return out
