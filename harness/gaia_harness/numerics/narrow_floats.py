"""Editing fp8 and fp4 tensors, for which PyTorch has hardly any operators."""

import contextlib
from collections.abc import Iterator

import torch
from torch import Tensor

from ..common.tensors import dtype_name

_FP4_MAGNITUDES = (0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0)
_FP4_SIGN = 8


def is_fp4(tensor: Tensor) -> bool:
    return dtype_name(tensor.dtype) == "float4_e2m1fn_x2"


def is_narrow(tensor: Tensor) -> bool:
    return tensor.is_floating_point() and tensor.itemsize == 1


def holds_exponents(tensor: Tensor) -> bool:
    """Such block scales have neither a sign nor a zero."""
    return "e8m0" in dtype_name(tensor.dtype)


def decode(tensor: Tensor) -> Tensor:
    """In float32. The two values in each byte of fp4 go along a new last axis."""
    if not is_fp4(tensor):
        return tensor.float()
    packed = tensor.view(torch.uint8)
    values = [*_FP4_MAGNITUDES, *(-magnitude for magnitude in _FP4_MAGNITUDES)]
    table = torch.tensor(values, dtype=torch.float32, device=tensor.device)
    return table[torch.stack([packed & 15, packed >> 4], -1).int()]


def _encode(values: Tensor, tensor: Tensor) -> None:
    if not is_fp4(tensor):
        largest = torch.finfo(tensor.dtype).max
        tensor.copy_(values.clamp_(-largest, largest))
        return
    magnitudes = values.new_tensor(_FP4_MAGNITUDES)
    middles = (magnitudes[1:] + magnitudes[:-1]) / 2
    codes = torch.bucketize(values.abs().contiguous(), middles, out_int32=True).byte()
    codes += (values < 0).byte() * _FP4_SIGN
    tensor.view(torch.uint8).copy_(codes[..., 0] | codes[..., 1] << 4)


@contextlib.contextmanager
def editable(tensor: Tensor) -> Iterator[Tensor]:
    """Its values in a type with arithmetic. What is written there is rounded back, saturating."""
    values = decode(tensor) if is_narrow(tensor) else tensor
    yield values
    if values is not tensor:
        _encode(values, tensor)
