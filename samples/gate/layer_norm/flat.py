"""A plain function of the exported graph's inputs: parameters, then buffers, then the input."""
# expect: pass

import torch


def forward(
    weight: torch.Tensor, bias: torch.Tensor, positions: torch.Tensor, x: torch.Tensor
) -> torch.Tensor:
    return torch.nn.functional.layer_norm(x + positions, weight.shape, weight, bias)
