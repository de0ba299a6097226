"""Reads the weights and biases in every call, so they may change between calls."""
# expect: pass
# options: --explicit-state

import torch


class ModelNew(torch.nn.Module):
    def __init__(self, tokens: int, features: int) -> None:
        super().__init__()
        self.norm = torch.nn.LayerNorm(features)
        self.register_buffer("positions", torch.randn(tokens, features))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        normal = torch.nn.functional.layer_norm(x + self.positions, x.shape[-1:])
        return torch.addcmul(self.norm.bias, normal, self.norm.weight)
