"""The references that a judge keeps warm from job to job."""

import gc
from collections.abc import Hashable
from dataclasses import dataclass, field

from ..common.device import Device
from ..common.job import MOST_WARM_REFERENCES, Job
from ..problems.problem import Problem
from ..problems.workloads import Workload
from .calibration import CalibratedReference
from .code import ReferenceCode, spare_the_import_of_inductor
from .inputs.drawing import LatestDraw
from .model import ReferenceModel
from .process_state import ProcessState, leaves_traces

_MOST_IDLE_BYTES = 1 << 30

_Key = tuple[Hashable, ...]


@dataclass
class _CachedReference:
    code: ReferenceCode
    # By the name of the workload, as what is learnt of a model depends on its inputs.
    references: dict[str, ReferenceModel] = field(default_factory=dict)
    # By that, and by whether the candidate is flat.
    calibrations: dict[tuple[str, bool], CalibratedReference] = field(default_factory=dict)


class ReferenceCache:
    def __init__(self, device: Device) -> None:
        self.device = device
        self._entries: dict[_Key, _CachedReference] = {}
        self._open: _CachedReference | None = None
        self._key: _Key = ()
        spare_the_import_of_inductor()
        self._state = ProcessState()
        self._latest_draw = LatestDraw(device)
        # Whether a reference has left something in this process that could reach the next.
        self.is_tainted = False

    def open(self, job: Job, problem: Problem) -> ReferenceCode:
        self._key = job.reference_key
        cached = self._entries.pop(self._key, None)
        self._make_room()
        if cached and cached.code.is_current():
            self._open = cached
            cached.code.resume(job.options)
        else:
            code = ReferenceCode(problem, self.device, job.options)
            self._open = cached = _CachedReference(code)
            cached.code.load(self._state.modules)
        return cached.code

    def reference(self, workload: Workload) -> ReferenceModel:
        cached = self._open
        assert cached is not None
        if workload.name not in cached.references:
            cached.references[workload.name] = ReferenceModel(cached.code)
        return cached.references[workload.name]

    def calibrated(self, workload: Workload, is_flat: bool) -> CalibratedReference:
        cached, reference, key = self._open, self.reference(workload), (workload.name, is_flat)
        assert cached is not None
        for calibrated in cached.calibrations.values():
            if calibrated.reference is reference:
                calibrated.restore_weights()
        if key not in cached.calibrations:
            cached.calibrations[key] = CalibratedReference(
                reference, workload, is_flat, self._latest_draw
            )
        cached.calibrations[key].begin()
        return cached.calibrations[key]

    def close(self, keep: bool) -> None:
        cached, self._open = self._open, None
        self._latest_draw.forget()
        if cached:
            cached.code.suspend()
            self.is_tainted = leaves_traces(cached.code.files) or self._state.has_changed()
            if keep and cached.calibrations:
                self._entries[self._key] = cached
        if not keep:
            self._entries.clear()

    def _make_room(self) -> None:
        def idle_bytes() -> int:
            entries = self._entries.values()
            return sum(model.weight_bytes for e in entries for model in e.references.values())

        while len(self._entries) >= MOST_WARM_REFERENCES or idle_bytes() > _MOST_IDLE_BYTES:
            del self._entries[next(iter(self._entries))]
            gc.collect()
            self.device.release_cache()
