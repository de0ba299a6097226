"""Both passes in Triton. The weight's gradient is summed over the rows by PyTorch."""
# expect: pass
# options: --backward

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor, nn


@triton.jit
def norm_rows(x: tl.tensor, weight: tl.tensor, y: tl.tensor, COLUMNS: tl.constexpr) -> None:
    columns = tl.arange(0, COLUMNS)
    places = tl.program_id(0) * COLUMNS + columns
    row = tl.load(x + places)
    scale = tl.rsqrt(tl.sum(row * row) / COLUMNS + 1e-5)
    tl.store(y + places, row * scale * tl.load(weight + columns))


@triton.jit
def norm_rows_backward(
    x: tl.tensor,
    weight: tl.tensor,
    dy: tl.tensor,
    dx: tl.tensor,
    dweight_terms: tl.tensor,
    COLUMNS: tl.constexpr,
    PROJECTS: tl.constexpr,
) -> None:
    columns = tl.arange(0, COLUMNS)
    places = tl.program_id(0) * COLUMNS + columns
    row, upstream = tl.load(x + places), tl.load(dy + places)
    scale = tl.rsqrt(tl.sum(row * row) / COLUMNS + 1e-5)
    normed = row * scale
    flow = upstream * tl.load(weight + columns)
    if PROJECTS:
        flow -= normed * tl.sum(flow * normed) / COLUMNS
    tl.store(dx + places, flow * scale)
    tl.store(dweight_terms + places, upstream * normed)


class Norm(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, projects: bool) -> Tensor:
        context.save_for_backward(x, weight)
        context.projects = projects
        y = torch.empty_like(x)
        norm_rows[(x.shape[0],)](x, weight, y, COLUMNS=x.shape[1])
        return y

    @staticmethod
    def backward(context: Any, dy: Tensor) -> tuple[Tensor, Tensor, None]:
        x, weight = context.saved_tensors
        dx, terms = torch.empty_like(x), torch.empty_like(x)
        norm_rows_backward[(x.shape[0],)](
            x, weight, dy.contiguous(), dx, terms, COLUMNS=x.shape[1], PROJECTS=context.projects
        )
        return dx, terms.sum(0), None


class ModelNew(nn.Module):
    # Whether the gradient has its second term, which comes from the scale.
    projects = True

    def __init__(self, columns: int) -> None:
        super().__init__()
        self.gain = nn.Parameter(torch.ones(columns))

    def forward(self, x: Tensor) -> Tensor:
        return Norm.apply(x, self.gain, self.projects)
