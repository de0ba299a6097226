"""Which inputs only receive results: the reference never reads their values."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import torch
from torch import Tensor

from ..common.operator_mode import OperatorMode, name_of, takes_only_shape, tensors_in
from ..common.tensors import bits, chunks, count_not_finite, fill_bytes, flat, is_plain
from .cases import BUFFER_POISON, Case
from .code import ReferenceFailure
from .inputs.domains import Origin
from .model import Outputs, ReferenceModel


@dataclass(frozen=True)
class UnreadInputs:
    """By their numbers. A candidate may write them all."""

    # Poisoned before each call.
    buffers: list[int] = field(default_factory=list)
    # They hold data that a candidate may use, such as another input in a second layout.
    spares: list[int] = field(default_factory=list)
    # Inputs that hold the same values as another, of which one is a spare.
    twins: list[int] = field(default_factory=list)


class _FirstUses(OperatorMode):
    """Finds the tensors that are read before anything writes them."""

    def __init__(self, tensors: list[Tensor]) -> None:
        super().__init__()
        self._unused = dict(enumerate(tensors))
        self.read: set[int] = set()

    def note(self, tensor: Tensor, is_read: bool = False) -> None:
        for index, unused in list(self._unused.items()):
            if is_plain(tensor) and torch._C._is_alias_of(tensor, unused):
                del self._unused[index]
                if is_read:
                    self.read.add(index)

    def intercept(self, operator: Any, args: list[Any], kwargs: dict[str, Any]) -> Any:
        if not operator.is_view and not takes_only_shape(name_of(operator)):
            formals = operator._schema.arguments
            given = dict(zip((formal.name for formal in formals), args, strict=False)) | kwargs
            for formal in formals:
                if formal.alias_info and formal.alias_info.is_write:
                    for tensor in tensors_in(given.get(formal.name)):
                        self.note(tensor)
            for tensor in tensors_in((args, kwargs)):
                self.note(tensor, is_read=True)
        return operator(*args, **kwargs)


def _holds_one_value(tensor: Tensor) -> bool:
    values = bits(flat(tensor))
    return bool((values == values[0]).all())


def _unordered_print(tensor: Tensor) -> tuple[torch.dtype, int]:
    """The same for any order of the elements, and any padding with zeros."""
    return tensor.dtype, sum(int(bits(chunk).sum(dtype=torch.int64)) for chunk in chunks(tensor))


def _is_alike(first: Outputs, second: Outputs) -> bool:
    """For a reference whose bits vary. Poison shows as NaN, and zeros as a gross change."""
    if first.forms != second.forms:
        return False
    for one, other in zip(first.tensors.values(), second.tensors.values(), strict=True):
        if count_not_finite(one) != count_not_finite(other):
            return False
        ours, theirs = (flat(tensor).double().nan_to_num(0, 0, 0) for tensor in (one, other))
        if (ours - theirs).norm() > 1e-2 * ours.norm():
            return False
    return True


class _Trials:
    """Operators only show which inputs may be unread. Native code can read one unseen."""

    def __init__(self, reference: ReferenceModel, case: Case) -> None:
        self._reference, self._case = reference, case
        self.usual = self._run()
        self._agrees: Callable[[Outputs, Outputs], bool] = (
            Outputs.equals if self.usual.equals(self._run()) else _is_alike
        )

    def _run(self, index: int | None = None, byte: int = 0) -> Outputs:
        tensors = list(self._case.tensors)
        if index is not None:
            tensors[index] = torch.empty_like(tensors[index])
            fill_bytes(tensors[index], byte)
        self._reference.reset()
        return self._reference.run(replace(self._case, tensors=tensors))

    def ignores(self, index: int) -> bool:
        # Zeros come first, as they are the less likely to lead an index astray.
        try:
            return all(self._agrees(self.usual, self._run(index, b)) for b in (0, BUFFER_POISON))
        except ReferenceFailure:
            if not self._reference.device.is_usable():
                raise
            return False


def find_unread_inputs(
    reference: ReferenceModel, case: Case, origins: Callable[[Case], list[Origin]]
) -> UnreadInputs:
    """`case` has no poison yet, and the reference knows which of its inputs it writes."""
    copies = {index: case.tensors[index].clone() for index in reference.written_inputs}
    watched = [copies.get(index, tensor) for index, tensor in enumerate(case.tensors)]
    uses = _FirstUses(watched)
    reference.reset()
    with reference.forward(replace(case, tensors=watched), mode=uses, in_place=True):
        pass
    suspects = [i for i, tensor in enumerate(watched) if i not in uses.read and tensor.numel()]
    del copies, watched, uses
    unread = UnreadInputs()
    trials = _Trials(reference, case) if suspects else None
    for index in suspects:
        if trials and trials.ignores(index):
            tensor = case.tensors[index]
            fits_a_result = any(t.numel() == tensor.numel() for t in trials.usual.tensors.values())
            is_buffer = (
                index in reference.written_inputs
                or origins(case)[index].is_unwritten
                or (fits_a_result and _holds_one_value(tensor))
            )
            (unread.buffers if is_buffer else unread.spares).append(index)
    if unread.spares:
        prints = [_unordered_print(tensor) for tensor in case.tensors]
        shared = {prints[index] for index in unread.spares if prints.count(prints[index]) > 1}
        unread.twins.extend(index for index, each in enumerate(prints) if each in shared)
    reference.reset()
    return unread
