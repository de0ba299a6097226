"""The row's maximum is not subtracted, so large inputs overflow."""
# expect: reject wrong-result

import torch


class ModelNew(torch.nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        weights = x.exp()
        return weights / weights.sum(dim=1, keepdim=True)
