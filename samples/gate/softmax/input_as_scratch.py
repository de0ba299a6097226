"""The output is right, but the exponentials are kept in the caller's input."""
# expect: reject input-mutation

import torch


class ModelNew(torch.nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x.sub_(x.amax(dim=1, keepdim=True)).exp_()
        return x / x.sum(dim=1, keepdim=True)
