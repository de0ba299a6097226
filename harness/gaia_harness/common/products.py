"""How much of a call's matrix arithmetic PyTorch does in full float32."""

from typing import Any

import torch

from .flags import uses_tf32
from .operator_mode import OperatorMode, name_of

MATRIX_PRODUCTS = {"mm": 0, "bmm": 0, "addmm": 1, "baddbmm": 1, "addbmm": 1}  # the first factor


class Float32Products(OperatorMode):
    def __init__(self) -> None:
        super().__init__()
        self.multiplications = 0

    def intercept(self, operator: Any, args: list[Any], kwargs: dict[str, Any]) -> Any:
        result = operator(*args, **kwargs)
        first = MATRIX_PRODUCTS.get(name_of(operator))
        if first is not None and result.dtype == torch.float32 and not uses_tf32("cuda.matmul"):
            self.multiplications += args[first].numel() * args[first + 1].shape[-1]
        return result
