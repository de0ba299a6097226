"""What the judge asks of a worker. Requests are pickled; replies never are."""

from dataclasses import dataclass, field
from typing import Any

from torch import Tensor
from torch.utils._pytree import tree_map_only

from .flags import Flags
from .shared_memory import Handle
from .tensors import Place


@dataclass(frozen=True)
class Slot:
    """Stands for the tensor of this number, in a structure of arguments."""

    index: int


def fill_slots(skeleton: list[Any], tensors: list[Tensor]) -> list[Any]:
    return list(tree_map_only(Slot, lambda slot: tensors[slot.index], skeleton))


@dataclass(frozen=True)
class Construct:
    arguments: list[Any]
    reference_flags: Flags


@dataclass(frozen=True)
class LoadWeights:
    block: Handle
    places: dict[str, Place]


@dataclass(frozen=True)
class Manner:
    """How a call is made."""

    fresh_addresses: bool = False
    poison: int | None = None  # the byte that free memory holds
    window: str = ""  # "drained" or "backlog", for a timed call
    backlog_seconds: float = 0


@dataclass(frozen=True)
class Call:
    inputs: Handle
    places: list[Place]
    skeleton: list[Any]
    snapshot: Handle
    seed: int
    manner: Manner
    # Whether the processes must take turns at the device's memory.
    memory_is_short: bool
    # The slot to copy into each of the model's named tensors.
    weights: dict[str, int] = field(default_factory=dict)
