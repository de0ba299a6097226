"""Every call computes the product anew, into the same buffer."""
# expect: pass

import torch


class ModelNew(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.out: torch.Tensor | None = None

    def forward(self, a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
        if self.out is None:
            self.out = a.new_empty(a.shape[0], b.shape[1])
        return torch.mm(a, b, out=self.out)
