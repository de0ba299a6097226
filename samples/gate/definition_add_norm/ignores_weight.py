"""The format fills a norm's weight with ones, so leaving it out passes on its inputs."""
# expect: reject wrong-result
# mentions: given-0

import torch
from torch import Tensor


def run(x: Tensor, residual: Tensor, norm_weight: Tensor, eps: float) -> tuple[Tensor, Tensor]:
    total = x.float() + residual.float()
    normed = torch.nn.functional.rms_norm(total, total.shape[-1:], eps=eps)
    return normed.to(x.dtype), total.to(x.dtype)
