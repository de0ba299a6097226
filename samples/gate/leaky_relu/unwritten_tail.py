"""The grid is rounded down, so the last outputs are never written. No tolerance excuses that."""
# expect: reject uninitialized-read wrong-result
# options: --determinism tolerance

import torch
import triton
import triton.language as tl

BLOCK = 1024


@triton.jit
def leaky_relu(out: tl.tensor, x: tl.tensor, slope: tl.constexpr, block: tl.constexpr) -> None:
    offsets = tl.program_id(0) * block + tl.arange(0, block)
    values = tl.load(x + offsets)
    tl.store(out + offsets, tl.where(values > 0, values, values * slope))


class ModelNew(torch.nn.Module):
    def __init__(self, slope: float) -> None:
        super().__init__()
        self.slope = slope

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        out = torch.empty_like(x)
        leaky_relu[(x.numel() // BLOCK,)](out, x, self.slope, BLOCK)
        return out
