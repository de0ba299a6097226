"""Many programs add their part of a row atomically, in an order that changes from call to call."""
# expect: reject nondeterministic

import torch
import triton
import triton.language as tl

BLOCK = 1024


@triton.jit
def add_part(out: tl.tensor, x: tl.tensor, width: tl.constexpr, block: tl.constexpr) -> None:
    row = tl.program_id(1)
    part = tl.load(x + row * width + tl.program_id(0) * block + tl.arange(0, block))
    tl.atomic_add(out + row, tl.sum(part, axis=0))


class ModelNew(torch.nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        rows, width = x.shape
        out = x.new_zeros(rows)
        add_part[(width // BLOCK, rows)](out, x, width, BLOCK)
        return out
