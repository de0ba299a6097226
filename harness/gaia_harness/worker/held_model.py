"""The model that a worker holds: importing its file, and constructing it as the judge asks."""

import contextlib
import gc
import inspect
from typing import Any

import torch

from ..common.device import Device
from ..common.job import Job
from ..common.vocabulary import Role
from ..common.worker_messages import FIRST_POISON, Construct, Constructed
from ..problems.formats import open_problem
from ..problems.weight_sources import WeightSources
from .allocator import poisoned, poisoned_by_shim
from .inspection import Inspector


class HeldModel:
    def __init__(self, job: Job, role: Role, device: Device) -> None:
        self._options, self._device = job.options, device
        self._problem = open_problem(job.reference)
        self._is_candidate = role is Role.CANDIDATE
        self.file = job.candidate if self._is_candidate and job.candidate else job.reference
        self.inspector = Inspector(device)
        self.entry: Any = None
        self.model: Any = None
        self.callable: Any = None

    @property
    def is_flat(self) -> bool:
        return not inspect.isclass(self.entry)

    def import_file(self) -> None:
        if self._is_candidate:
            with poisoned_by_shim(FIRST_POISON):
                self.entry = self._problem.import_candidate(self.file, self._options)
        else:
            self._problem.import_reference(self._options)
            self.entry = self._problem.reference_entry()

    def construct(self, request: Construct) -> Constructed:
        if request.reimports:
            # A file that registers operators may refuse to run twice.
            with contextlib.suppress(Exception):
                self.import_file()
        if self.is_flat:
            self.callable = self.entry
            return Constructed([])
        if not gc.isenabled():
            gc.collect()  # Earlier models may lie in cycles.
        sources = WeightSources(request.changes or {})
        with (
            poisoned(request.poison, self._device, host_too=True),
            self.inspector if request.inspected else contextlib.nullcontext(),
            contextlib.nullcontext() if request.changes is None else sources.watching(),
        ):
            model = self._problem.construct(
                self.entry, request.arguments, self._device, self._options
            )
        self.model = self.callable = model
        if not self._is_candidate and self._options.baseline == "inductor" and self._device.is_gpu:
            self.callable = torch.compile(model, dynamic=False)
        return Constructed(sources.found(model))
