"""A kernel that spins for a given time, and so makes a backlog. It also watches the GPU.

The GPU's timer jumps while another context has its turn, which no list of processes can tell from
an idle one. Its own cycles against that timer give the clock at which it really ran.
"""

import ctypes
from dataclasses import dataclass

import torch

from ..common.device import call_driver

# The driver compiles it, so it needs no toolkit. It stores the longest jump, the cycles and the
# nanoseconds.
_PTX = b"""
.version 7.0
.target sm_70
.address_size 64
.visible .entry gaia_sentry(.param .u64 results, .param .u64 nanoseconds) {
  .reg .u64 %out, %limit, %first, %last, %now, %jump, %longest, %spent, %began, %cycles;
  .reg .pred %more;
  ld.param.u64 %out, [results];
  ld.param.u64 %limit, [nanoseconds];
  mov.u64 %longest, 0;
  mov.u64 %first, %globaltimer;
  mov.u64 %began, %clock64;
  mov.u64 %last, %first;
SPIN:
  mov.u64 %now, %globaltimer;
  sub.u64 %jump, %now, %last;
  max.u64 %longest, %longest, %jump;
  mov.u64 %last, %now;
  sub.u64 %spent, %now, %first;
  setp.lt.u64 %more, %spent, %limit;
  @%more bra SPIN;
  mov.u64 %cycles, %clock64;
  sub.u64 %cycles, %cycles, %began;
  st.u64 [%out], %longest;
  st.u64 [%out + 8], %cycles;
  st.u64 [%out + 16], %spent;
  ret;
}
"""
# Long enough for a timer that ticks once a microsecond.
_CLOCK_SAMPLE_SECONDS = 100e-6


@dataclass(frozen=True)
class Sighting:
    pause_seconds: float
    megahertz: float


class Sentry:
    """It runs on the legacy default stream."""

    def __init__(self) -> None:
        module, self._function = ctypes.c_void_p(), ctypes.c_void_p()
        self._results = torch.zeros(2, 3, dtype=torch.int64, device="cuda")
        call_driver("cuModuleLoadData", ctypes.byref(module), _PTX)
        call_driver("cuModuleGetFunction", ctypes.byref(self._function), module, b"gaia_sentry")
        self._addresses = [row.data_ptr() for row in self._results]

    def before_window(self, seconds: float) -> None:
        self._launch(self._addresses[0], seconds)

    def after_window(self) -> None:
        """Throttling sets in under load, so the clock is read again behind the work."""
        self._launch(self._addresses[1], _CLOCK_SAMPLE_SECONDS)

    def sighting(self) -> Sighting:
        spins = self._results.tolist()
        clocks = [1000 * cycles / max(spent, 1) for _, cycles, spent in spins]
        return Sighting(max(jump for jump, _, _ in spins) / 1e9, sum(clocks) / len(clocks))

    def _launch(self, results: int, seconds: float) -> None:
        values = (ctypes.c_uint64(results), ctypes.c_uint64(round(seconds * 1e9)))
        arguments = (ctypes.c_void_p * 2)(*map(ctypes.addressof, values))
        call_driver("cuLaunchKernel", self._function, 1, 1, 1, 1, 1, 1, 0, None, arguments, None)
