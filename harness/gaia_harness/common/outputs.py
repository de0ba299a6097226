"""Taking a model's result apart, and copying it without running any of the model's code."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from .shared_memory import Block
from .tensors import contiguous_place, dtype_name

_NUMBER_TYPES = {bool: torch.bool, int: torch.int64, float: torch.float32}
# The methods of the C type cannot be replaced, as those of torch.Tensor can.
_RAW = torch._C.TensorBase
_empty, _tensor = torch.empty, torch.tensor


@dataclass
class OutputLeaf:
    """One value in a model's result."""

    path: str
    form: str  # its type and shape, in words
    subclass: str = ""
    is_opaque: bool = False  # It cannot be compared.
    offset: int | None = None  # of its copy in the snapshot
    dtype: str = ""
    shape: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class WithGradients:
    result: Any
    gradients: dict[str, Tensor]  # by their paths


def _path_of_item(path: str, key: Any) -> str:
    return f"{path}[{repr(key) if type(key) in (str, int) else type(key).__name__}]"


def _is_dataclass(kind: type) -> bool:
    return "__dataclass_fields__" in vars(kind) and "__slots__" not in vars(kind)


def leaves(value: Any, path: str = "output") -> Iterator[tuple[str, Any]]:
    """Every leaf with its path. Containers are read through their base types' own methods."""
    kind = type(value)
    if kind is WithGradients:
        yield from leaves(value.result)
        yield from value.gradients.items()
    elif issubclass(kind, dict):
        for key, item in dict.items(value):
            yield from leaves(item, _path_of_item(path, key))
    elif issubclass(kind, tuple | list):
        items = tuple.__iter__(value) if issubclass(kind, tuple) else list.__iter__(value)
        for index, item in enumerate(items):
            yield from leaves(item, f"{path}[{index}]")
    elif _is_dataclass(kind):
        yield from leaves(object.__getattribute__(value, "__dict__"), path)
    else:
        yield path, value


def map_leaves(convert: Callable[[str, Any], Any], value: Any, path: str = "output") -> Any:
    """A result of the reference's, with each leaf converted. `convert` also gets its path."""
    if isinstance(value, WithGradients):
        return map_leaves(convert, value.result)
    if isinstance(value, dict):
        return {k: map_leaves(convert, item, _path_of_item(path, k)) for k, item in value.items()}
    if isinstance(value, tuple | list):
        items = [map_leaves(convert, item, f"{path}[{n}]") for n, item in enumerate(value)]
        return items if isinstance(value, list) else getattr(value, "_make", tuple)(items)
    if _is_dataclass(type(value)):
        copied = copy.copy(value)
        vars(copied).update(map_leaves(convert, vars(value), path))
        return copied
    return convert(path, value)


def _stored_values(subclassed: Tensor) -> Tensor | None:
    """A plain tensor over the memory of a tensor subclass, if it has any."""
    try:
        storage = _RAW.untyped_storage(subclassed)
        if not storage.data_ptr():
            return None
        plain = _empty(0, dtype=_RAW.dtype.__get__(subclassed), device=storage.device)
        offset = _RAW.storage_offset(subclassed)
        return _RAW.set_(plain, storage, offset, _RAW.size(subclassed), _RAW.stride(subclassed))
    except RuntimeError:
        return None


def form_of(tensor: Tensor) -> str:
    return f"{dtype_name(tensor.dtype)} of shape {list(tensor.shape)} on {tensor.device.type}"


def read_leaf(path: str, value: Any) -> tuple[OutputLeaf, Tensor | None]:
    """A description of one leaf, and its values where it has any."""
    kind = type(value)
    if value is None or kind is str:
        return OutputLeaf(path, repr(value)[:200]), None
    if kind in _NUMBER_TYPES:
        number = _tensor(value, dtype=_NUMBER_TYPES[kind], device="cpu")
        return OutputLeaf(path, f"a Python {kind.__name__}"), number
    if not issubclass(kind, Tensor):
        return OutputLeaf(path, f"an object of type {kind.__name__}", is_opaque=True), None
    is_plain = kind in (Tensor, torch.nn.Parameter)
    tensor = value if is_plain else _stored_values(value)
    if tensor is None or tensor.layout != torch.strided or tensor.is_meta or tensor.is_nested:
        form = f"a {kind.__name__} that holds no dense values"
        return OutputLeaf(path, form, is_opaque=True), None
    return OutputLeaf(path, form_of(tensor), "" if is_plain else kind.__name__), tensor


def snapshot(result: Any, block: Block) -> list[OutputLeaf]:
    """Copies each leaf that fits into `block`, on the current stream, and describes them all."""
    described = []
    offset = 0
    with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch():
        for path, value in leaves(result):
            leaf, tensor = read_leaf(path, value)
            if tensor is not None:
                leaf.dtype, leaf.shape = dtype_name(tensor.dtype), list(tensor.shape)
                place = contiguous_place(offset, tensor.dtype, tensor.shape)
                if place.next_offset <= block.handle.size:
                    _RAW.copy_(block.view(place), _RAW.detach(tensor))
                    leaf.offset, offset = offset, place.next_offset
            described.append(leaf)
    return described
