"""Takes the end of a stable sort, so that of equal values the last ones win."""
# expect: pass

import torch


class ModelNew(torch.nn.Module):
    def __init__(self, k: int) -> None:
        super().__init__()
        self.k = k

    def forward(self, x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        values, indices = torch.sort(x, dim=1, stable=True)
        return values[:, -self.k :].flip(1), indices[:, -self.k :].flip(1)
