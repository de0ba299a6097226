"""The pytest plugin: `--gaia-trace`, and the fixture `gate`.

pytest loads this in every run of an environment that has gaia-trace. So it stands outside the
package `gaia_trace`, declares its options, and imports the rest only once one of them is given.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from .gate_fixture import Gate

WORKER_NAME = "gaia-trace-worker"


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("gaia-trace", "whether timings of GPU work are sound").addoption
    add("--gaia-trace", action="store_true", help="Fail each test whose timing is not sound")
    add("--gaia-strict", action="store_true", help="Let its warnings fail a test too")
    add("--gaia-light", action="store_true", help="Leave CUPTI out")
    add("--gaia-suppressions", metavar="FILE", help="Let off the findings that this file lists")
    add("--gaia-keep", metavar="FOLDER", help="Save the trace of each judged test here")
    add("--gaia-sarif", metavar="FILE", help="Write the findings as SARIF")
    add("--gaia-markdown", metavar="FILE", help="Write a summary in Markdown")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "no_gaia_trace: --gaia-trace leaves this test untraced")
    option = config.option
    for name in ("strict", "light", "suppressions", "keep"):
        if getattr(option, f"gaia_{name}") and not option.gaia_trace:
            raise pytest.UsageError(f"--gaia-{name} needs --gaia-trace")
    is_wanted = option.gaia_trace or option.gaia_sarif or option.gaia_markdown
    if not is_wanted or config.pluginmanager.has_plugin(WORKER_NAME):
        return
    if int(pytest.__version__.partition(".")[0]) < 8:
        raise pytest.UsageError("the options of gaia-trace need pytest 8 or later")
    from .supervisor import Supervisor
    from .tally import Tally

    config.pluginmanager.register(Tally(config))
    if option.gaia_trace:
        config.pluginmanager.register(Supervisor(config))


@pytest.fixture
def gate(_gaia_trace_gate: Gate) -> Gate:
    """gate(problem, candidate, min_speedup=None, **options) fails the test unless the candidate
    passes `gaia-trace gate` with at least that speed-up. It returns the report."""
    return _gaia_trace_gate


# A project may have a `gate` of its own, so this name shows which tests use ours.
@pytest.fixture
def _gaia_trace_gate(request: pytest.FixtureRequest) -> Gate:
    from .gate_fixture import Gate

    return Gate(request.node)
