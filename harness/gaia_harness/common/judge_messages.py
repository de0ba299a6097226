"""Messages between the server and a judge."""

from dataclasses import dataclass
from pathlib import Path

from .codec import Message
from .job import Job
from .result import JobError, Result
from .vocabulary import Role


@dataclass(frozen=True)
class Assignment(Message):
    """To the judge, with the descriptors of the workers' channels in the order of `pids`."""

    job: Job
    pids: dict[Role, int]
    build_timed_out: bool
    # Edges on which the reference faulted the GPU in earlier attempts.
    faulting_edges: list[str]
    was_compiling: bool  # when the build timed out
    is_confined: bool
    view_root: Path  # where the reference's files are laid out for the judge


@dataclass(frozen=True)
class Study(Message):
    """To the judge: prepare the job's reference, and tell what memory its candidates will need."""

    job: Job
    view_root: Path
    most_bytes: int | None


@dataclass(frozen=True)
class MemoryUse:
    """Of the device, in bytes."""

    needed: int | None  # by any job of this problem, with its workers
    room: int  # what was free at the start
    least_room: int
    was_short: bool  # Something failed, or was done differently, for lack of memory.


@dataclass(frozen=True)
class Studied(Message):
    memory: MemoryUse | None  # None where the device is unusable
    judge_is_spent: bool


@dataclass(frozen=True)
class Progress(Message):
    activity: str


@dataclass(frozen=True)
class EndWorkers(Message):
    """Only the server, their parent, can learn how they ended. It answers with WorkersEnded."""


@dataclass(frozen=True)
class Ending:
    exit_code: int
    printed: str  # the end of it
    saw_oom_kill: bool  # The kernel killed some process while this worker lived.
    hogged: bool  # It held most of the host's memory itself.


@dataclass(frozen=True)
class WorkersEnded(Message):
    endings: dict[Role, Ending]


@dataclass(frozen=True)
class RetryWithoutEdge(Message):
    """The reference faulted the GPU on this edge. The job starts again, in new processes."""

    edge: str


@dataclass(frozen=True)
class Judged(Message):
    result: Result | JobError
    judge_is_spent: bool = False  # Its device is unusable, or a reference has changed it for good.
    memory: MemoryUse | None = None
    # Whether it was seen to use a second stream or a graph. None where it was not timed.
    baseline_branches: bool | None = None
    gpu: str = ""  # its UUID
