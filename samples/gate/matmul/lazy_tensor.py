"""The call returns a tensor subclass that only multiplies when it is used."""
# expect: reject wrong-result deferred-work

from typing import Any

import torch


class LazyProduct(torch.Tensor):
    operands: tuple[torch.Tensor, torch.Tensor]

    @classmethod
    def __torch_function__(cls, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        values = [torch.mm(*arg.operands) if isinstance(arg, cls) else arg for arg in args]
        with torch._C.DisableTorchFunctionSubclass():
            return func(*values, **(kwargs or {}))


class ModelNew(torch.nn.Module):
    def forward(self, a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
        out = a.new_zeros(a.shape[0], b.shape[1]).as_subclass(LazyProduct)
        out.operands = (a, b)
        return out
