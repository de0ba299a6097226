"""What a problem itself says about how near a result must be."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class StatedTolerance:
    """An element matches within `atol + rtol |expected|`, or within the larger of the two."""

    atol: float
    rtol: float
    takes_larger: bool = False
    matched_ratio: float = 1.0  # of each output's elements
    error_cap: float | None = None  # for every element, matched or not


@dataclass(frozen=True)
class StatedChecker:
    name: str
    # Takes a call's arguments and its result. Gives what is wrong, or nothing.
    complaint: Callable[[list[Any], Any], str]


StatedBounds = StatedTolerance | StatedChecker
