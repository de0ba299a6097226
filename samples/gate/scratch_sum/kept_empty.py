"""Sums 64 slots of a buffer that the constructor leaves empty. It writes 60."""
# expect: reject uninitialized-read

import torch

ROWS = 64
TILE = 128
SLOTS = 64


class ModelNew(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.scratch = torch.empty(ROWS, SLOTS, device="cuda")

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        parts = x.unflatten(1, (-1, TILE)).sum(dim=2)
        self.scratch[:, : parts.shape[1]] = parts
        return self.scratch.sum(dim=1)
