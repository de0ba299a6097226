"""Both layers are made in the reference's order, then packed into one under other names."""
# expect: pass

import torch


class ModelNew(torch.nn.Module):
    def __init__(self, features: int) -> None:
        super().__init__()
        layers = [torch.nn.Linear(features, features) for _ in range(2)]
        weight = torch.cat([layer.weight for layer in layers])
        self.packed = torch.nn.Parameter(weight.t().contiguous())
        self.offsets = torch.nn.Parameter(torch.cat([layer.bias for layer in layers]))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        gate, value = torch.addmm(self.offsets, x, self.packed).chunk(2, dim=1)
        return torch.nn.functional.silu(gate) * value
