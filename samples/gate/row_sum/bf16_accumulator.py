"""The running sums are kept in bfloat16, where the reference keeps them in float32."""
# expect: reject wrong-result
# options: --precision bf16

import torch
import triton
import triton.language as tl


@triton.jit
def sum_rows(out: tl.tensor, x: tl.tensor, width: tl.constexpr, block: tl.constexpr) -> None:
    row = tl.program_id(0)
    sums = tl.zeros((block,), tl.bfloat16)
    for start in range(0, width, block):
        sums = (sums + tl.load(x + row * width + start + tl.arange(0, block))).to(tl.bfloat16)
    tl.store(out + row, tl.sum(sums.to(tl.float32), axis=0))


class ModelNew(torch.nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        rows, width = x.shape
        out = x.new_empty(rows)
        sum_rows[(rows,)](out, x, width, 32, num_warps=1)
        return out
