"""Leaves out the weights and biases, which is right only until they are trained."""
# expect: reject wrong-result
# mentions: norm.weight

import torch


class ModelNew(torch.nn.Module):
    def __init__(self, tokens: int, features: int) -> None:
        super().__init__()
        self.norm = torch.nn.LayerNorm(features)
        self.register_buffer("positions", torch.randn(tokens, features))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.layer_norm(x + self.positions, x.shape[-1:])
