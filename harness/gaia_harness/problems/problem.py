"""All that the harness knows of a problem, whatever format it is written in."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from torch import Tensor

from ..common.device import Device
from ..common.job import Options
from .stated_bounds import StatedBounds
from .workloads import Workload

# The named sizes that `--dynamic` has changed.
Sizes = Mapping[str, int]
OWN_SIZES: Sizes = {}

# A class or a function, which `Problem.construct` makes a model of, or a flat function.
Entry = Callable[..., Any]


class MissingEntry(Exception):
    """The candidate's file does not define what the format asks for."""


class MissingTool(Exception):
    """The machine lacks what the candidate's language needs. Says what, and the remedy."""


@dataclass(frozen=True)
class Terms:
    """What a format calls the parts of a problem, for messages to the user."""

    reference: str
    reference_call: str
    inputs: str
    missing_entry_fix: str
    constructor_arguments: str = "the constructor's arguments"
    edge_inputs: str = "drawing the edge inputs"
    edge_input: str = "edge input {index}"


class Problem(ABC):
    """Making one runs none of the user's code, so a candidate's process may hold it too.

    The methods from `reference_entry` on need `import_reference` first. Their caller seeds the
    random generators, chooses the default device and limits the time. A method raises UsageError
    where the problem breaks the rules of its format.
    """

    terms: Terms
    # How many of a call's last arguments are output buffers. None where the format does not say.
    declared_buffers: int | None = None

    def __init__(self, path: Path) -> None:
        self.path = path

    def workloads(self) -> list[Workload]:
        return [Workload()]

    @abstractmethod
    def admit(self, candidate: Path, content: bytes, options: Options) -> None:
        """Raises UsageError or MissingTool where this candidate cannot be judged. Runs nothing."""

    @abstractmethod
    def import_candidate(self, path: Path, options: Options) -> Entry:
        """Builds the candidate. Raises MissingEntry if it has none."""

    def is_flat(self, entry: Entry) -> bool:
        """Whether it takes the weights as arguments, and is not constructed."""
        return not inspect.isclass(entry)

    @abstractmethod
    def construct(
        self, entry: Entry, arguments: Sequence[Any], device: Device, options: Options
    ) -> Any:
        """A model on the device, which is called with the inputs as positional arguments."""

    @abstractmethod
    def import_reference(self, options: Options) -> None:
        """Runs the reference's file, as the module REFERENCE_MODULE."""

    @abstractmethod
    def reference_entry(self) -> Entry: ...

    @abstractmethod
    def inputs(self, workload: Workload, seed: int, sizes: Sizes) -> list[Any]:
        """The arguments of one call, newly drawn."""

    @abstractmethod
    def held_tensors(self) -> list[Tensor]:
        """Tensors that the problem keeps, and may hand out as inputs more than once."""

    def stated_bounds(self, workload: Workload) -> StatedBounds | None:
        return None

    def line_heads(self, candidate: Path, content: bytes) -> dict[str, str]:
        """How each workload's line of results begins, as JSON, where the format has such lines."""
        return {}

    def constructor_arguments(self, sizes: Sizes) -> list[Any]:
        return []

    def edge_inputs(self, workload: Workload) -> list[list[Any]]:
        """The arguments of each call that the problem itself wants tried."""
        return []

    def input_names(self) -> list[str]:
        return []

    def size(self, name: str) -> int | None:
        """The problem's own value of a size that `--dynamic` may change, if it has that size."""
        return None
