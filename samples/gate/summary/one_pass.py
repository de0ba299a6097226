"""Finds both ends of the range in one pass, and lists the keys in another order."""
# expect: pass

import torch


class ModelNew(torch.nn.Module):
    def forward(self, x: torch.Tensor) -> dict[str, object]:
        low, high = torch.aminmax(x, dim=1)
        return {"range": (low, high), "mean": x.mean(dim=1)}
