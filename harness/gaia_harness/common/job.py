"""One candidate to judge, as the command line describes it."""

from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from .vocabulary import Role

# That a judge keeps, by their `reference_key`. The server sends jobs where theirs is kept.
MOST_WARM_REFERENCES = 8


@dataclass(frozen=True)
class Options:
    """cli/commands/gate/job_options.cpp declares these and their defaults. A job brings all."""

    baseline: Literal["inductor", "eager"]
    entry: str
    weights: Literal["seed", "state-dict"]
    mode: Literal["train", "eval"]
    precision: Literal["fp32", "fp16", "bf16"]
    seed: int
    edges: Literal["error", "warn", "off"]
    allow_tf32: bool
    atol: float | None
    rtol: float | None
    tolerance: Literal["problem", "derived", "kernelbench"]
    workload: tuple[str, ...]
    dynamic: tuple[str, ...]
    metric: Literal["device", "latency"]
    determinism: Literal["bitwise", "tolerance"]
    backward: bool
    explicit_state: bool
    emit_graph: str
    replay: str
    timeout: float
    build_timeout: float


@dataclass(frozen=True)
class Sources:
    """The files that the tool has taken for one model, and the folders that it looked in."""

    files: tuple[Path, ...] = ()
    folders: tuple[Path, ...] = ()
    digest: str = ""


@dataclass(frozen=True)
class Job:
    reference: Path
    candidate: Path | None  # None where only the graph is wanted
    folder: Path
    options: Options
    reference_sources: Sources = Sources()
    candidate_sources: Sources = Sources()

    @property
    def reference_key(self) -> tuple[Hashable, ...]:
        """The reference's files, and the options that its calibration depends on."""
        unrelated = ("entry", "emit_graph", "baseline", "workload", "timeout", "build_timeout")
        options = (value for name, value in vars(self.options).items() if name not in unrelated)
        return self.reference, self.reference_sources.digest, *options

    def logs(self, role: Role) -> Path:
        return self.folder / f"{role}-logs"

    def home(self, role: Role) -> Path:
        """A worker's own folder."""
        return self.folder / f"{role}-home"

    def stacks(self, role: Role) -> Path:
        return self.folder / f"{role}-stacks"

    @property
    def extensions(self) -> Path:
        return self.home(Role.CANDIDATE) / "extensions"

    def copy_of(self, path: str) -> Path:
        """Where the tool has put one of the user's files, if it took that."""
        return self.folder / "sources" / path.lstrip("/")

    @property
    def read_in_place(self) -> Path:
        """Lists, for the tool, the files of which there was no copy. Each path ends with a zero."""
        return self.folder / "read-in-place"
