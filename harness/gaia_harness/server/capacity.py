"""How many candidates this machine takes on at once."""

import os
from dataclasses import dataclass

from ..common import processes
from .host import core_limit, memory_limit
from .tool_messages import Setup

# Of the host's: for a judge with its two workers, and for a build with nvcc.
_CORES_A_JUDGE, _BYTES_A_JUDGE, _BYTES_A_BUILD = 2, 6 << 30, 4 << 30
# Timing takes the GPU alone, so further judges would only queue for it.
_MOST_JUDGES = 8
_LEAST_BUILDS = 3
# Each holds up to ten descriptors in the server, and `select` takes none beyond 1,023.
_MOST_JOBS = 80


@dataclass(frozen=True)
class Capacity:
    judges: int  # on each GPU
    jobs: int  # in all: those that are judged, and those that build or wait


def capacity_for(gpus: int, cores: int, memory: int, judges: int = 0) -> Capacity:
    """`judges` is the user's choice, if any."""
    affordable = min(cores // _CORES_A_JUDGE, memory // _BYTES_A_JUDGE) // gpus
    judges = judges or max(1, min(affordable, _MOST_JUDGES))
    jobs = max(min(cores, memory // _BYTES_A_BUILD), gpus * (judges + _LEAST_BUILDS))
    return Capacity(judges, min(jobs, _MOST_JOBS))


def capacity_here(setup: Setup) -> Capacity:
    """The machine's other GPUs keep their share of the host, as they may have batches too."""
    if not setup.is_batch:
        return Capacity(1, 1)
    gpus = len(setup.gpus)
    share = gpus / max(gpus, processes.count_gpus())
    cores = min(int(share * core_limit()), len(os.sched_getaffinity(0)))
    return capacity_for(gpus, cores, int(share * memory_limit()), setup.jobs)
