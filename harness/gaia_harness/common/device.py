"""The device that models run on: a GPU, or PyTorch's CPU path, where nothing is timed."""

import contextlib
import ctypes
import functools
import math
import pickle
import random
import re
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch

_CUDA_ERROR_OUT_OF_MEMORY = 2
_COMPUTE_CAPABILITY_ATTRIBUTES = (75, 76)
_COMPUTE_MODE_ATTRIBUTE = 20
_OUT_OF_MEMORY_SIGNS = ("out of memory", "_ALLOC_FAILED", "can't allocate memory")
# Asking for the free memory holds the driver's lock, for a millisecond among many contexts.
_SECONDS_BETWEEN_GLANCES = 0.05
# Bound now: a candidate may replace the public names.
_synchronize = getattr(torch._C, "_cuda_synchronize", None)


@functools.cache
def _driver() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def call_driver(name: str, *arguments: Any) -> None:
    status = getattr(_driver(), name)(*arguments)
    if status == _CUDA_ERROR_OUT_OF_MEMORY:
        raise MemoryError(f"{name}: out of memory")
    if status:
        raise RuntimeError(f"{name} failed with CUDA error {status}")


def compute_capability() -> str:
    """That of the first visible GPU, as in `9.0`, read without making a context on it."""
    call_driver("cuInit", 0)
    digits = []
    for attribute in _COMPUTE_CAPABILITY_ATTRIBUTES:
        value = ctypes.c_int()
        call_driver("cuDeviceGetAttribute", ctypes.byref(value), attribute, 0)
        digits.append(str(value.value))
    return ".".join(digits)


def flush_bytes() -> int:
    """Writing so many empties the first visible GPU's L2 cache."""
    return 4 * int(torch.cuda.get_device_properties(0).L2_cache_size)


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, MemoryError) or any(s in str(error) for s in _OUT_OF_MEMORY_SIGNS)


def seed_everything(seed: int) -> None:
    random.seed(seed)
    torch.default_generator.manual_seed(seed)
    if torch.cuda.is_initialized():
        torch.cuda.default_generators[0].manual_seed(seed)
    if "numpy" in sys.modules:
        sys.modules["numpy"].random.seed(seed % 2**32)


def _host_memory() -> tuple[int, int]:
    text = Path("/proc/meminfo").read_text()
    kibibytes = dict(re.findall(r"Mem(Available|Total): *(\d+)", text))
    return int(kibibytes["Available"]) * 1024, int(kibibytes["Total"]) * 1024


class Device:
    def __init__(self, kind: str) -> None:
        self.kind = kind
        self.is_gpu = kind == "cuda"
        self.least_room = sys.maxsize  # that `memory` has seen
        self._refusals, self._last_glance = 0, -math.inf

    def open(self) -> None:
        torch.zeros(1, device=self.kind)
        self.synchronize()

    @property
    def name(self) -> str:
        return str(torch.cuda.get_device_name()) if self.is_gpu else "cpu"

    def uuid(self) -> str | None:
        """In hexadecimal. Asking needs no context."""
        if not self.is_gpu:
            return None
        uuid = ctypes.create_string_buffer(16)
        try:
            call_driver("cuInit", 0)
            call_driver("cuDeviceGetUuid_v2", uuid, 0)
        except (OSError, RuntimeError, MemoryError):
            return None
        return uuid.raw.hex()

    def synchronize(self) -> None:
        if self.is_gpu and _synchronize:
            _synchronize()

    def is_usable(self) -> bool:
        """False once a kernel has faulted: the context then refuses all further work."""
        try:
            self.synchronize()
        except RuntimeError:
            return False
        return True

    def admits_several_processes(self) -> bool:
        """Whether the compute mode is the default. Asking needs no context."""
        mode = ctypes.c_int()
        if self.is_gpu:
            with contextlib.suppress(OSError, RuntimeError):
                call_driver("cuDeviceGetAttribute", ctypes.byref(mode), _COMPUTE_MODE_ATTRIBUTE, 0)
        return mode.value == 0

    def release_cache(self) -> None:
        if self.is_gpu:
            torch.cuda.empty_cache()

    def grow_cache(self, size: int) -> None:
        """By one allocation, from which PyTorch then serves many without asking the driver."""
        if self.is_gpu:
            with contextlib.suppress(torch.cuda.OutOfMemoryError):
                torch.empty(size, dtype=torch.uint8, device=self.kind)

    def memory(self) -> tuple[int, int]:
        """The bytes that this process could still allocate, and the device's total."""
        if self.is_gpu:
            free, total = torch.cuda.mem_get_info()
            room = free + torch.cuda.memory_reserved() - torch.cuda.memory_allocated()
        else:
            room, total = _host_memory()
        self.least_room = min(self.least_room, room)
        return room, total

    def glance_at_memory(self) -> None:
        """Brings `least_room` up to date, unless that has only just been done."""
        if not self.is_gpu or time.monotonic() - self._last_glance > _SECONDS_BETWEEN_GLANCES:
            self.memory()
            self._last_glance = time.monotonic()

    def has_room_for(self, size: int) -> bool:
        fits = size < 0.9 * self.memory()[0]
        self._refusals += not fits
        return fits

    @property
    def shortages(self) -> int:
        """How often there was no room, by `has_room_for` or in PyTorch's allocator."""
        failures: int = torch.cuda.memory_stats().get("num_ooms", 0) if self.is_gpu else 0
        return self._refusals + failures

    @contextlib.contextmanager
    def limited_to(self, size: int | None) -> Iterator[None]:
        """Within the block, PyTorch's allocator takes no more of a GPU than that."""
        if size is None or not self.is_gpu:
            yield
            return
        torch.cuda.set_per_process_memory_fraction(min(size / self.memory()[1], 1.0))
        try:
            yield
        finally:
            torch.cuda.set_per_process_memory_fraction(1.0)

    def random_state(self) -> bytes:
        """Of every generator that `seed_everything` seeds."""
        states = [random.getstate(), torch.get_rng_state().tolist()]
        if self.is_gpu:
            states.append(torch.cuda.get_rng_state().tolist())
        if "numpy" in sys.modules:
            states.append(sys.modules["numpy"].random.get_state())
        return pickle.dumps(states)

    def generator(self, seed: int) -> torch.Generator:
        return torch.Generator(self.kind).manual_seed(seed)
