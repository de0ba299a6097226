"""The model that a worker holds: importing its file, and constructing it as the judge asks."""

import contextlib
import functools
import gc
from typing import Any

import torch
import torch.utils.deterministic

from ..common.device import Device
from ..common.job import Job
from ..common.preloading import preload_inductor
from ..common.vocabulary import Role
from ..common.worker_messages import FIRST_POISON, Construct, Constructed
from ..problems.formats import open_problem
from ..problems.problem import Problem
from ..problems.weight_sources import WeightSources
from .allocator import poisoned, poisoned_by_shim
from .inspection import Inspector

_MOST_COMPILATIONS = 4096


class HeldModel:
    def __init__(self, job: Job, role: Role, device: Device) -> None:
        self._options, self._device = job.options, device
        self._reference = job.reference
        self.is_candidate = role is Role.CANDIDATE
        self._is_compiled = (
            not self.is_candidate and job.options.baseline == "inductor" and device.is_gpu
        )
        self.file = job.candidate if self.is_candidate and job.candidate else job.reference
        self.inspector = Inspector(device)
        self.entry: Any = None
        self.model: Any = None
        self.callable: Any = None

    @functools.cached_property
    def _problem(self) -> Problem:
        return open_problem(self._reference)

    @property
    def is_flat(self) -> bool:
        return self._problem.is_flat(self.entry)

    def import_file(self) -> None:
        # Under deterministic algorithms this aid to debugging would be timed, and hide the poison.
        torch.utils.deterministic.fill_uninitialized_memory = False
        if self.is_candidate:
            with poisoned_by_shim(FIRST_POISON):
                self.entry = self._problem.import_candidate(self.file, self._options)
        else:
            if self._is_compiled:
                preload_inductor()  # While the candidate is checked.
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
        if self._is_compiled:
            self.callable = torch.compile(model, dynamic=False)
            # Each workload is compiled for itself. Beyond these limits it would run as eager code.
            limits = torch._dynamo.config
            limits.recompile_limit = limits.accumulated_recompile_limit = _MOST_COMPILATIONS
        return Constructed(sources.found(model))
