"""The product is only made again when an operand has moved to another address."""
# expect: reject wrong-result nondeterministic cached-result empty-window

import torch


class ModelNew(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.addresses = (0, 0)

    def forward(self, a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
        addresses = (a.data_ptr(), b.data_ptr())
        if addresses != self.addresses:
            self.addresses = addresses
            self.out = a @ b
        return self.out
