"""Selects in each tile, then among the winners. The indices still count from their tile's start."""
# expect: reject wrong-result

import torch

TILE = 256


class ModelNew(torch.nn.Module):
    def __init__(self, k: int) -> None:
        super().__init__()
        self.k = k

    def forward(self, x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        winners, places = x.unflatten(1, (-1, TILE)).topk(self.k, dim=2)
        values, chosen = winners.flatten(1).topk(self.k, dim=1)
        return values, places.flatten(1).gather(1, chosen)
