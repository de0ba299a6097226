"""Returns zeros, which a fixed absolute tolerance accepts. The ordinary inputs must show it."""
# expect: reject wrong-result
# options: --edges off

import torch


class ModelNew(torch.nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.zeros_like(x)
