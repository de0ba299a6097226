"""A worker's view of the inputs that the judge writes to shared memory."""

import torch
from torch import Tensor

from ..common.device import Device
from ..common.shared_memory import Block, Handle
from ..common.tensors import Place, byte_count
from ..common.worker_messages import Call

_LARGEST_HELD_COPY = 1 << 28


def _has_layout(tensor: Tensor, place: Place) -> bool:
    steps = zip(place.shape, place.stride, tensor.stride(), strict=False)
    return tensor.shape == place.shape and all(size < 2 or a == b for size, a, b in steps)


class SharedInputs:
    def __init__(self, device: Device) -> None:
        self._device = device
        self._blocks: dict[Handle, Block] = {}
        # The same layout gets the same objects, as in a loop that refills its tensors.
        self._tensors: dict[tuple[Handle, tuple[Place, ...]], list[Tensor]] = {}
        self._held_copies: list[Tensor] = []

    def block(self, handle: Handle) -> Block:
        if handle not in self._blocks:
            self._blocks[handle] = Block.open(self._device, handle)
        return self._blocks[handle]

    def release_copies(self) -> None:
        self._held_copies = []

    def take(self, call: Call) -> list[Tensor]:
        shared = self._shared(call)
        for tensor in shared:
            # The judge's writes pass PyTorch by, and a sound cache relies on this counter.
            torch.autograd.graph.increment_version(tensor)
        if not call.conditions.fresh_addresses:
            return shared
        copies = [tensor.clone() for tensor in shared]
        # Holding these keeps the next ones from the same addresses.
        self._held_copies = copies if byte_count(copies) <= _LARGEST_HELD_COPY else []
        for tensor in shared:
            tensor.zero_()  # A remembered pointer must not find the right values.
        return copies

    def hand_back(self, call: Call, used: list[Tensor]) -> list[int]:
        """Shows the judge the inputs as the call left them. Returns those whose layout changed."""
        reshaped = []
        for index, (shared, tensor) in enumerate(zip(self._shared(call), used, strict=True)):
            if not _has_layout(tensor, call.places[index]):
                reshaped.append(index)
            elif tensor is not shared:
                shared.copy_(tensor)
        if reshaped:
            self._tensors.clear()
        return reshaped

    def _shared(self, call: Call) -> list[Tensor]:
        key = (call.inputs, tuple(call.places))
        if key not in self._tensors:
            self._tensors[key] = [self.block(call.inputs).tensor(place) for place in call.places]
        return self._tensors[key]
