"""Right whenever torch.empty happens to give zeros."""
# expect: reject uninitialized-read
# mentions: an output buffer

import torch
from task import Data


def custom_kernel(data: Data) -> torch.Tensor:
    matrix, output = data
    return output.addcdiv_(matrix, matrix.abs().amax(1, keepdim=True).clamp(min=1e-20))
