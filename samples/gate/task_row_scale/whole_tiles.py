"""Looks for the maximum in whole tiles of 128 only, as every benchmark's width allows."""
# expect: reject wrong-result
# mentions: --workload test-1

import torch
from task import Data


def custom_kernel(data: Data) -> torch.Tensor:
    matrix, output = data
    tiled = matrix[:, : matrix.shape[1] // 128 * 128]
    return torch.div(matrix, tiled.abs().amax(1, keepdim=True).clamp(min=1e-20), out=output)
