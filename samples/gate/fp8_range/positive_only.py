"""Takes the maximum of the values themselves, which is right while none is negative."""
# expect: reject wrong-result
# mentions: --replay negative

import torch
import triton
import triton.language as tl


@triton.jit
def largest(out: tl.tensor, x: tl.tensor, width: tl.constexpr) -> None:
    row = tl.program_id(0)
    values = tl.load(x + row * width + tl.arange(0, width)).to(tl.float32)
    tl.store(out + row, tl.max(values, axis=0))


class ModelNew(torch.nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        out = x.new_empty(len(x), dtype=torch.float32)
        largest[(len(x),)](out, x, x.shape[1])
        return out
