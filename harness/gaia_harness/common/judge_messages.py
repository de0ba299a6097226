"""Messages between the server and a judge."""

from dataclasses import dataclass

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


@dataclass(frozen=True)
class Progress(Message):
    activity: str


@dataclass(frozen=True)
class EndWorkers(Message):
    """Only the server, their parent, can learn how they ended. It answers with WorkersEnded."""


@dataclass(frozen=True)
class WorkersEnded(Message):
    exit_codes: dict[Role, int]


@dataclass(frozen=True)
class RetryWithoutEdge(Message):
    """The reference faulted the GPU on this edge. The job starts again, in new processes."""

    edge: str


@dataclass(frozen=True)
class Judged(Message):
    result: Result | JobError
    judge_is_spent: bool = False  # It has no usable device, and takes no further job.
