"""Carries pytest-benchmark's results from the traced pytest to the user's, which shows them."""

import json
from types import SimpleNamespace
from typing import Any

import pytest


def _session_of(config: pytest.Config) -> Any:
    return getattr(config, "_benchmarksession", None)


def enable(config: pytest.Config) -> None:
    """Under xdist it would time nothing. Its times are poor there, but their order is the same."""
    if session := _session_of(config):
        session.disabled = config.option.benchmark_disable and not config.option.benchmark_enable


def take(config: pytest.Config) -> list[Any]:
    """Without what cannot be pickled."""
    if not (session := _session_of(config)):
        return []
    results = session.benchmarks[:]
    session.benchmarks.clear()
    for result in results:
        result.options = result.as_dict(include_data=False, stats=False, cprofile=(None, 0))[
            "options"
        ]
        result.fixture = SimpleNamespace(has_error=result.has_error)
        result.params = None
        result.extra_info = json.loads(json.dumps(result.extra_info, default=repr))
        if result.cprofile_stats:
            result.cprofile_stats.stream = None
    return results


def add(item: pytest.Item, results: list[Any]) -> None:
    session = _session_of(item.config)
    if session and not session.disabled:
        for result in results:
            result.params = item.callspec.params if hasattr(item, "callspec") else None
            session.benchmarks.append(result)
