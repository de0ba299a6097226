"""What the user's pytest and the traced one say to each other. Both are the same user's own."""

from dataclasses import dataclass, field
from typing import Any

import pytest

TestKey = tuple[str, ...]


def key_of(item: pytest.Item) -> TestKey:
    """Unlike a node id, it does not depend on the paths that pytest was given."""
    containers = (pytest.Session, pytest.Directory, pytest.File)
    names = [node.name for node in item.listchain() if not isinstance(node, containers)]
    return (str(item.path), *names)


@dataclass(frozen=True)
class Setup:
    arguments: tuple[str, ...]
    only_file: str | None  # collecting the rest would be wasted
    base_temp: str | None
    xdist_worker: dict[str, Any] | None


@dataclass(frozen=True)
class Request:
    test: TestKey
    next_test: TestKey | None


@dataclass(frozen=True)
class RaisedWarning:
    category: str
    message: str
    file: str
    line: int


@dataclass
class Outcome:
    """Of one test. There are no reports if the worker did not collect it."""

    reports: list[dict[str, Any]] = field(default_factory=list)
    warnings: list[RaisedWarning] = field(default_factory=list)
    benchmarks: list[Any] = field(default_factory=list)  # pytest-benchmark's
    may_have_timed: bool = False
    is_last: bool = False  # the worker ends now, and the trace gets its verdict
    session_exit: tuple[str, int | None] | None = None  # the arguments of `pytest.exit`
