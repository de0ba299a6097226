"""What a task needs of the device's memory, and whether it had enough. The server goes by that."""

from ..common.device import Device
from ..common.judge_messages import MemoryUse
from ..reference.calibration import CalibratedReference
from .timed_calls import longest_burst

# The contexts and libraries of three processes, and the buffers that flush the cache.
_FIXED_BYTES = {"cuda": 5 << 29, "cpu": 1 << 29}


class MemoryWatch:
    """Over one task."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._room = device.least_room = device.memory()[0]
        self._earlier_shortages = device.shortages

    def use(self, workloads: list[CalibratedReference], has_run_out: bool) -> MemoryUse:
        """`workloads` is all of the job's, or none."""
        device = self._device
        total = device.memory()[1]
        needs = [
            each.working_bytes + longest_burst(each, total).held_bytes(each) for each in workloads
        ]
        return MemoryUse(
            needed=_FIXED_BYTES[device.kind] + max(needs) if needs else None,
            room=self._room,
            least_room=device.least_room,
            was_short=has_run_out or device.shortages > self._earlier_shortages,
        )
