"""A worker's free memory: poisoning it, and lending it to the other processes between calls."""

import contextlib
import ctypes
import sys
from collections.abc import Iterator
from typing import Any

import torch

from ..common.device import Device, call_driver

_M_PERTURB = -6
_LARGEST_SMALL_BLOCK = 1 << 20


def _ordinary_segments() -> list[dict[str, Any]]:
    """PyTorch's segments, without the private pools that CUDA graphs still use when free."""
    segments = torch.cuda.memory_snapshot()
    return [s for s in segments if tuple(s.get("segment_pool_id", (0, 0))) == (0, 0)]


def _fill(address: int, size: int, byte: int, device: Device) -> None:
    device.synchronize()
    call_driver("cuMemsetD8_v2", ctypes.c_uint64(address), byte, ctypes.c_size_t(size))
    device.synchronize()


@contextlib.contextmanager
def _poisoned_host(byte: int) -> Iterator[None]:
    # glibc fills new blocks with the complement of the low byte, unless the whole value is 0.
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(_M_PERTURB, 0x100 | (byte ^ 0xFF))
    try:
        yield
    finally:
        mallopt(_M_PERTURB, 0)


def _poisoned_cupy(cupy: Any, byte: int, device: Device) -> Any:
    allocate = cupy.cuda.get_allocator()

    def allocate_poisoned(size: int) -> Any:
        memory = allocate(size)
        if size and not cupy.cuda.get_current_stream().is_capturing():
            _fill(memory.ptr, size, byte, device)
        return memory

    return cupy.cuda.using_allocator(allocate_poisoned)


@contextlib.contextmanager
def poisoned_by_shim(byte: int) -> Iterator[None]:
    """Reaches what comes new from the driver, by cudaMalloc or for any allocator's pool."""
    set_poison = getattr(ctypes.CDLL(None), "gaia_trace_poison_allocations", lambda byte: None)
    set_poison(byte)
    try:
        yield
    finally:
        set_poison(-1)


def _poison_cache(byte: int, device: Device) -> None:
    for segment in _ordinary_segments():
        address = segment["address"]
        for block in segment["blocks"]:
            if block["state"] != "active_allocated":
                _fill(address, block["size"], byte, device)
            address += block["size"]


@contextlib.contextmanager
def poisoned(byte: int | None, device: Device, host_too: bool = False) -> Iterator[None]:
    """Within this, memory that is allocated and not written holds `byte`."""
    with contextlib.ExitStack() as stack:
        if byte is not None and (host_too or not device.is_gpu):
            stack.enter_context(_poisoned_host(byte))
        if byte is not None and device.is_gpu:
            _poison_cache(byte, device)
            stack.enter_context(poisoned_by_shim(byte))
            if "cupy" in sys.modules:
                stack.enter_context(_poisoned_cupy(sys.modules["cupy"], byte, device))
        yield


class CacheLoan:
    """Gives the allocator's cache back after a call, and rebuilds it before the next.

    Without the rebuilding, a timed call would pay for cudaMalloc.
    """

    def __init__(self, device: Device) -> None:
        self._device = device
        self._lent: list[dict[str, Any]] = []

    def lend(self) -> None:
        if self._device.is_gpu:
            self._lent += [s for s in _ordinary_segments() if not s["allocated_size"]]
            self._device.release_cache()

    def forget(self) -> None:
        self._lent = []

    def recall(self) -> None:
        held = []
        lent, self._lent = self._lent, []
        for segment in sorted(lent, key=lambda segment: -segment["total_size"]):
            total, handle = segment["total_size"], segment["stream"]
            size = _LARGEST_SMALL_BLOCK if segment["segment_type"] == "small" else total
            with torch.cuda.stream(torch.cuda.ExternalStream(handle) if handle else None):
                for _ in range(total // size):
                    held.append(torch.empty(size, dtype=torch.uint8, device="cuda"))
