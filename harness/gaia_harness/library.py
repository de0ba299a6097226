"""The references that a judge keeps warm from job to job."""

import gc
from dataclasses import dataclass, field, replace
from pathlib import Path

from .device import Device
from .job import Job, Options
from .oracle import Oracle
from .reference import Reference
from .source import Source

_MOST_REFERENCES = 8
_MOST_IDLE_BYTES = 1 << 30


@dataclass
class _Entry:
    source: Source
    reference: Reference | None = None
    # By whether the candidate is flat.
    oracles: dict[bool, Oracle] = field(default_factory=dict)


def _key(job: Job) -> tuple[Path, Options]:
    """The reference, and the options that its study depends on."""
    unrelated = ("entry", "emit_graph", "baseline", "timeout", "build_timeout")
    return job.reference, replace(job.options, **{n: getattr(Options, n) for n in unrelated})


class Library:
    def __init__(self, device: Device) -> None:
        self.device = device
        self._entries: dict[tuple[Path, Options], _Entry] = {}
        self._open: _Entry | None = None
        self._key = (Path(), Options())

    def open(self, job: Job) -> Source:
        self._key = _key(job)
        entry = self._entries.pop(self._key, None)
        self._make_room()
        if entry and entry.source.is_current():
            self._open = entry
            entry.source.resume(job.options)
        else:
            self._open = entry = _Entry(Source(job.reference, self.device, job.options))
            entry.source.load()
        return entry.source

    def reference(self) -> Reference:
        entry = self._open
        assert entry is not None
        entry.reference = entry.reference or Reference(entry.source)
        return entry.reference

    def oracle(self, is_flat: bool) -> Oracle:
        entry, reference = self._open, self.reference()
        assert entry is not None
        for oracle in entry.oracles.values():
            oracle.restore_weights()
        if is_flat not in entry.oracles:
            entry.oracles[is_flat] = Oracle(reference, is_flat)
        entry.oracles[is_flat].begin()
        return entry.oracles[is_flat]

    def close(self, keep: bool) -> None:
        entry, self._open = self._open, None
        if entry:
            entry.source.suspend()
            if keep and entry.oracles:
                self._entries[self._key] = entry
        if not keep:
            self._entries.clear()

    def _make_room(self) -> None:
        def idle_bytes() -> int:
            return sum(e.reference.weight_bytes for e in self._entries.values() if e.reference)

        while len(self._entries) >= _MOST_REFERENCES or idle_bytes() > _MOST_IDLE_BYTES:
            del self._entries[next(iter(self._entries))]
            gc.collect()
            self.device.release_cache()
