"""One candidate to judge, as the command line describes it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from .vocabulary import Role


@dataclass(frozen=True)
class Options:
    """cli/gate/job_options.cpp declares these, with their defaults, and every job brings all."""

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
    tolerance: Literal["derived", "kernelbench"]
    dynamic: tuple[str, ...]
    metric: Literal["device", "latency"]
    determinism: Literal["bitwise", "tolerance"]
    explicit_state: bool
    emit_graph: str
    replay: str
    timeout: float
    build_timeout: float


@dataclass(frozen=True)
class Job:
    reference: Path
    candidate: Path | None  # None where only the graph is wanted
    folder: Path
    options: Options

    @property
    def roles(self) -> tuple[Role, ...]:
        return (Role.CANDIDATE, Role.BASELINE) if self.candidate else ()

    def logs(self, role: Role) -> Path:
        return self.folder / f"{role}-logs"

    def printed(self, role: Role) -> Path:
        """The file that takes a worker's stdout and stderr."""
        return self.folder / f"{role}.out"

    @property
    def extensions(self) -> Path:
        return self.folder / "candidate-build" / "extensions"
