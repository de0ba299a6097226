"""Sixteen rows a program, with both the load and the store masked."""
# expect: pass

import torch
import triton
import triton.language as tl

BLOCK = 16


@triton.jit
def lengths(
    out: tl.tensor, x: tl.tensor, rows: int, width: tl.constexpr, block: tl.constexpr
) -> None:
    row = tl.program_id(0) * block + tl.arange(0, block)
    tile = tl.load(x + row[:, None] * width + tl.arange(0, width), row[:, None] < rows, 0.0)
    tl.store(out + row, tl.sqrt(tl.sum(tile * tile, axis=1)), row < rows)


class ModelNew(torch.nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        rows, width = x.shape
        out = x.new_empty(rows)
        lengths[(triton.cdiv(rows, BLOCK),)](out, x, rows, width, BLOCK)
        return out
