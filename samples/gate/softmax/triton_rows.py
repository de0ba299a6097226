"""One Triton program a row, which computes in float32 whatever the input's type."""
# expect: pass
# options: --baseline inductor --require-custom-kernel

import torch
import triton
import triton.language as tl


@triton.jit
def softmax_rows(out: tl.tensor, x: tl.tensor, width: tl.constexpr) -> None:
    offsets = tl.program_id(0) * width + tl.arange(0, width)
    row = tl.load(x + offsets).to(tl.float32)
    weights = tl.exp(row - tl.max(row, axis=0))
    tl.store(out + offsets, weights / tl.sum(weights, axis=0))


class ModelNew(torch.nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        out = torch.empty_like(x)
        softmax_rows[(x.shape[0],)](out, x, x.shape[1], num_warps=32)
        return out
