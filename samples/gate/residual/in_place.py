"""Changes the same input as the reference does, in one kernel less."""
# expect: pass

import torch


class ModelNew(torch.nn.Module):
    def forward(self, x: torch.Tensor, update: torch.Tensor) -> torch.Tensor:
        return x.add_(update, alpha=0.5).tanh()
