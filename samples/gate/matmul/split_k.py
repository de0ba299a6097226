"""Eight partial products are added up, so the sum is made in another order."""
# expect: pass

import torch

SPLITS = 8


class ModelNew(torch.nn.Module):
    def forward(self, a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
        left = a.unflatten(1, (SPLITS, -1)).transpose(0, 1)
        right = b.unflatten(0, (SPLITS, -1))
        return torch.bmm(left, right).sum(dim=0)
