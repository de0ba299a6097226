"""The first output is right, but the ends of the range have changed places."""
# expect: reject wrong-result

import torch


class ModelNew(torch.nn.Module):
    def forward(self, x: torch.Tensor) -> dict[str, object]:
        high, low = torch.aminmax(x, dim=1)
        return {"mean": x.mean(dim=1), "range": (low, high)}
