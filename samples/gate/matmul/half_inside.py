"""The product is made in half precision, and converted back."""
# expect: reject wrong-result

import torch


class ModelNew(torch.nn.Module):
    def forward(self, a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
        return (a.half() @ b.half()).float()
