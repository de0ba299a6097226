"""All that the harness knows of a problem, whatever format it is written in."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from torch import Tensor

from ..common.device import Device
from ..common.job import Options

# The named sizes that differ from the problem's own.
Workload = Mapping[str, int]
OWN_WORKLOAD: Workload = {}

# A class, which `Problem.construct` makes a model of, or a flat function.
Entry = Callable[..., Any]


class MissingEntry(Exception):
    """The candidate's file does not define what the format asks for."""


@dataclass(frozen=True)
class Terms:
    """What a format calls the parts of a problem, for messages to the user."""

    reference: str
    reference_call: str
    constructor_arguments: str
    inputs: str
    edge_inputs: str
    missing_entry_fix: str


class Problem(ABC):
    """Making one runs none of the user's code, so a candidate's process may hold it too.

    The methods from `reference_entry` on need `import_reference` first. Their caller seeds the
    random generators, chooses the default device and limits the time. A method raises UsageError
    where the problem breaks the rules of its format.
    """

    terms: Terms

    def __init__(self, path: Path) -> None:
        self.path = path

    @abstractmethod
    def import_candidate(self, path: Path, options: Options) -> Entry:
        """Builds the candidate. Raises MissingEntry if it has none."""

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
    def constructor_arguments(self, workload: Workload) -> list[Any]: ...

    @abstractmethod
    def inputs(self, workload: Workload) -> list[Any]:
        """The arguments of one call, newly drawn."""

    @abstractmethod
    def edge_inputs(self) -> list[list[Any]]:
        """The arguments of each call that the problem itself wants tried."""

    @abstractmethod
    def input_names(self) -> list[str]: ...

    @abstractmethod
    def size(self, name: str) -> int | None:
        """The problem's own value of a size that a workload may change, if it has that size."""

    @abstractmethod
    def held_tensors(self) -> list[Tensor]:
        """Tensors that the problem keeps, and may hand out as inputs more than once."""
