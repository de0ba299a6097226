"""The layers are made in the other order, so the same seed gives them each other's weights."""
# expect: reject wrong-result
# mentions: state-dict

import torch


class ModelNew(torch.nn.Module):
    def __init__(self, features: int) -> None:
        super().__init__()
        self.value = torch.nn.Linear(features, features)
        self.gate = torch.nn.Linear(features, features)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.silu(self.gate(x), inplace=True).mul_(self.value(x))
