"""What an inspected call shows besides its values: writes beside its outputs, and 16-bit work."""

import os
import re
import weakref
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ..common.device import Device
from ..common.operator_mode import OperatorMode, name_of, tensors_in
from ..common.outputs import leaves
from ..common.tensors import SIXTEEN_BIT, dtype_name, is_plain
from ..common.worker_messages import Inspection, Overrun

# A multiple of the allocator's alignment, which kernels rely on.
GUARD_BYTES = 1 << 14
_GUARD = 0xA5
_PRODUCT = re.compile(r"mm$|convolution|rnn|attention|^dot$|mv$")
# Where a worker's builds go, the files to read there, and what a 16-bit product looks like in them.
_COMPILED_PRODUCTS = (
    ("TRITON_CACHE_DIR", "*.ttir", re.compile(r"tt\.dot .*: tensor<[\dx]+x(b?f16)>")),
    (
        "TORCH_EXTENSIONS_DIR",
        "*.cu",
        re.compile(r"(?:fragment<[^>]*matrix_a[^>]*?|mma\.sync[\w.]*?\.)(half|bfloat16|b?f16)"),
    ),
)


class Inspector(OperatorMode):
    """Moves each new tensor between two guards, and notes the operators that work in 16 bits."""

    def __init__(self, device: Device) -> None:
        super().__init__()
        self._device = device
        self._guarded: weakref.WeakKeyDictionary[torch.UntypedStorage, Tensor]
        self._guarded = weakref.WeakKeyDictionary()
        self._products: dict[str, None] = {}
        self._conversions: dict[str, None] = {}

    def intercept(self, operator: Any, args: list[Any], kwargs: dict[str, Any]) -> Any:
        result = operator(*args, **kwargs)
        if operator.is_view:
            return result
        operands, results = tensors_in((args, kwargs)), tensors_in(result)
        self._note_precision(name_of(operator), operands, results)
        if operator.namespace != "aten":
            return result  # It has written its result already, out of sight.
        # A capture would only record the filling of the guards.
        if not (self._device.is_gpu and torch.cuda.is_current_stream_capturing()):
            for tensor in filter(self._can_guard, results):
                others = [*operands, *(other for other in results if other is not tensor)]
                if not any(torch._C._is_alias_of(tensor, other) for other in others):
                    self._guard(tensor)
        return result

    def _note_precision(self, name: str, operands: list[Tensor], results: list[Tensor]) -> None:
        narrow = [tensor.dtype for tensor in operands if tensor.dtype in SIXTEEN_BIT]
        if narrow and _PRODUCT.search(name):
            self._products[f"{name.lstrip('_')} in {dtype_name(narrow[0])}"] = None
        is_from_float32 = name in ("_to_copy", "copy") and operands[-1].dtype == torch.float32
        if is_from_float32 and results[0].dtype in SIXTEEN_BIT:
            self._conversions[f"a conversion to {dtype_name(results[0].dtype)}"] = None

    def _can_guard(self, tensor: Tensor) -> bool:
        return is_plain(tensor) and tensor.device.type == self._device.kind and tensor.numel() > 0

    def _guard(self, tensor: Tensor) -> None:
        own = tensor.untyped_storage()
        end = GUARD_BYTES + own.nbytes()
        whole = torch.empty(end + GUARD_BYTES, dtype=torch.uint8, device=tensor.device)
        whole[:GUARD_BYTES].fill_(_GUARD)
        whole[end:].fill_(_GUARD)
        whole[GUARD_BYTES:end].copy_(whole.new_empty(0).set_(own))
        # A storage of its own, so that no sound view of the tensor reaches a guard.
        inner = whole.untyped_storage()[GUARD_BYTES:end]
        tensor.set_(inner, tensor.storage_offset(), tensor.shape, tensor.stride())
        self._guarded[inner] = whole

    def findings(self, result: Any, inputs: Sequence[Tensor] = ()) -> Inspection:
        """Takes what a call returned, once the device is idle. The judge guards the inputs."""
        unguarded, overruns = [], []
        for path, value in leaves(result):
            if not is_plain(value) or any(torch._C._is_alias_of(value, t) for t in inputs):
                continue
            if (whole := self._guarded.get(value.untyped_storage())) is None:
                unguarded.append(path)
                continue
            guards = (whole[:GUARD_BYTES].flip(0), whole[-GUARD_BYTES:])
            before, after = (_reach(guard) for guard in guards)
            if before or after:
                overruns.append(Overrun(path, before, after))
        products = list(dict.fromkeys([*self._products, *_compiled_products()]))
        return Inspection(overruns, unguarded, products or list(self._conversions))


def _reach(guard: Tensor) -> int:
    """How many bytes into a guard the furthest write went."""
    written = (guard != _GUARD).nonzero()
    return int(written[-1]) + 1 if len(written) else 0


def _compiled_products() -> Iterator[str]:
    for variable, pattern, product in _COMPILED_PRODUCTS:
        files = Path(os.environ[variable]).rglob(pattern) if variable in os.environ else ()
        for file in sorted(files):
            if match := product.search(file.read_text(errors="replace")):
                kernel = file.stem if file.suffix == ".ttir" else file.parent.name
                yield f"a product in {'bfloat16' if match[1][0] == 'b' else 'float16'} in {kernel}"
