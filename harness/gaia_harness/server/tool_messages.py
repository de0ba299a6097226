"""Messages between the C++ program, which is called the tool, and the server.

cli/commands/gate/ holds the other end. Nothing here may import PyTorch, as one reports its absence.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ..common.codec import Message
from ..common.job import Job, Options, Sources
from ..common.result import JobError, Result


class ToolMessage(Message):
    is_tagged = False


@dataclass(frozen=True)
class Setup(ToolMessage):
    """The tool's first message. All its later ones are submissions."""

    gpus: list[str]  # one empty name where none was chosen
    device: Literal["cuda", "cpu"]
    work: Path
    confine: bool
    is_batch: bool
    jobs: int  # at once on each GPU; 0 leaves that to the server


@dataclass(frozen=True)
class Machine(ToolMessage):
    """The server's first message to a batch, which ties its verdicts to these facts."""

    machine: list[str]
    capacity: int  # the jobs that it wants to hold at once


@dataclass(frozen=True)
class Submission(ToolMessage):
    job: int  # the number by which the server's messages name it
    reference: Path
    candidate: str  # empty where only the graph is wanted
    folder: Path
    options: Options
    reference_sources: Sources
    candidate_sources: Sources

    def as_job(self) -> Job:
        candidate = Path(self.candidate) if self.candidate else None
        sources = self.reference_sources, self.candidate_sources
        return Job(self.reference, candidate, self.folder, self.options, *sources)


@dataclass(frozen=True)
class JobProgress(ToolMessage):
    job: int
    progress: str


@dataclass(frozen=True)
class JobFinished(ToolMessage):
    job: int
    result: Result | JobError
    gpu: str = ""  # its UUID


@dataclass(frozen=True)
class Fatal(ToolMessage):
    """The server cannot start."""

    fatal: str
