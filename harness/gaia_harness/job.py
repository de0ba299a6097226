"""One candidate to judge, as the command line describes it."""

from dataclasses import dataclass, fields
from pathlib import Path

from .channel import Message


@dataclass(frozen=True)
class Options:
    entry: str = ""
    weights: str = "seed"
    mode: str = "train"
    precision: str = "fp32"
    seed: int = 0
    edges: str = "error"
    allow_tf32: bool = False
    atol: float | None = None
    rtol: float | None = None
    tolerance: str = "derived"
    dynamic: tuple[str, ...] = ()
    determinism: str = "bitwise"
    explicit_state: bool = False
    emit_graph: str = ""
    baseline: str = "inductor"
    replay: str = ""
    timeout: float = 120
    build_timeout: float = 600

    @classmethod
    def parse(cls, given: Message) -> "Options":
        values = {field.name: given[field.name.replace("_", "-")] for field in fields(cls)}
        return cls(**{**values, "dynamic": tuple(values["dynamic"])})


@dataclass(frozen=True)
class Job:
    reference: Path
    candidate: Path | None  # None where only the graph is wanted
    folder: Path
    options: Options

    @classmethod
    def parse(cls, given: Message) -> "Job":
        candidate = Path(given["candidate"]) if given["candidate"] else None
        options = Options.parse(given["options"])
        return cls(Path(given["reference"]), candidate, Path(given["folder"]), options)

    @property
    def roles(self) -> tuple[str, ...]:
        return ("candidate", "baseline") if self.candidate else ()

    def logs(self, role: str) -> Path:
        return self.folder / f"{role}-logs"

    def printed(self, role: str) -> Path:
        """The file that takes a worker's stdout and stderr."""
        return self.folder / f"{role}.out"

    @property
    def extensions(self) -> Path:
        return self.folder / "candidate-build" / "extensions"
