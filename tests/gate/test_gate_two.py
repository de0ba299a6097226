"""Gate two on the CPU, in a server whose workers hold the stopwatch of stopwatch_server.py."""

import json
import shlex
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pytest
from gaia_harness.judge.gate_two import are_enough
from support import ROOT, Gate, Report, candidate, reference

Windows = list[dict[str, Any]]
Time = Callable[..., tuple[Report, Windows]]

# The stopping rule wants a second to pass. After that only the number of pairs counts.
SLOW_START = "if os.environ.get('WINDOW') and not self.calls:\n    time.sleep(1)"
STEADY = "0.01"


def timed_body(result: str, seconds: str) -> str:
    """`seconds` is what the stopwatch will read, as an expression in the windows made so far."""
    return f"self.seconds = {seconds}\nself.calls += 'WINDOW' in os.environ\nreturn {result}"


@pytest.fixture(scope="module")
def time_on_cpu(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Time]:
    folder = tmp_path_factory.mktemp("gate_two")
    log, python = folder / "windows.jsonl", folder / "python"
    server = shlex.join([sys.executable, str(Path(__file__).with_name("stopwatch_server.py"))])
    harness = shlex.quote(str(ROOT / "harness"))
    python.write_text(
        f'#!/bin/sh\nPYTHONPATH={harness} exec {server} "$2" {shlex.quote(str(log))}\n'
    )
    python.chmod(0o755)

    def time(
        result: str = "x + x", seconds: str = STEADY, baseline_seconds: str = STEADY
    ) -> tuple[Report, Windows]:
        log.write_text("")
        parts = {"init": "self.calls = 0", "top": "import time"}
        problem = reference(f"{SLOW_START}\n{timed_body('x * 2', baseline_seconds)}", **parts)
        report = gate.judge(problem, candidate(timed_body(result, seconds), **parts), edges="off")
        return report, [json.loads(line) for line in log.read_text().splitlines()]

    with Gate(folder, python) as gate:
        yield time


@pytest.fixture(scope="module")
def honest(time_on_cpu: Time) -> tuple[Report, Windows]:
    return time_on_cpu()


def roles(windows: Windows, kind: str) -> list[str]:
    return [window["role"] for window in windows if window["kind"] == kind]


def test_drained_windows_come_first_in_abba_order(honest: tuple[Report, Windows]) -> None:
    _, windows = honest
    assert [window["kind"] for window in windows] == ["drained"] * 40 + ["backlog"] * 10
    assert roles(windows, "drained") == ["candidate", "baseline", "baseline", "candidate"] * 10
    assert roles(windows, "backlog") == ["candidate", "baseline"] * 5


def test_windows_share_one_core_and_only_backlogs_collect_activity(
    honest: tuple[Report, Windows],
) -> None:
    _, windows = honest
    assert len(windows[0]["cores"]) == 1
    assert all(w["cores"] == windows[0]["cores"] and not w["collects_garbage"] for w in windows)
    assert all(w["collects_activity"] == (w["kind"] == "backlog") for w in windows)


def test_each_pair_gets_new_values_at_the_same_addresses(honest: tuple[Report, Windows]) -> None:
    report, windows = honest
    ours, theirs = ([w for w in windows if w["role"] == r] for r in ("candidate", "baseline"))
    assert [w["sum"] for w in ours] == [w["sum"] for w in theirs]
    assert len({w["sum"] for w in ours}) == 25
    assert len({w["address"] for w in ours}) == 1
    assert not report["findings"]
    assert report.check("timed values")["status"] == "pass"
    assert report.check("timed values")["detail"].startswith("25 timed calls")


@pytest.mark.parametrize(
    ("wrong_when", "drained_windows"),
    [
        ("os.environ.get('WINDOW') == 'drained'", 3),
        ("self.calls == 8", 8),
        ("os.environ.get('WINDOW') == 'backlog'", 20),
    ],
    ids=["drained", "in one window", "behind a backlog"],
)
def test_a_candidate_that_is_wrong_only_while_timed_is_rejected(
    time_on_cpu: Time, wrong_when: str, drained_windows: int
) -> None:
    report, windows = time_on_cpu(f"x * (3 if {wrong_when} else 2)")
    assert (report["verdict"], report.rules()) == ("reject", {"wrong-result"})
    assert "This was a timed call" in report.prose
    assert [report.check(name)["status"] for name in ("values", "timed values")] == ["pass", "fail"]
    assert roles(windows, "drained").count("candidate") == drained_windows


def test_a_candidate_that_gate_one_rejects_is_timed_briefly_and_alone(time_on_cpu: Time) -> None:
    report, windows = time_on_cpu("x * 3")
    assert report.rules() == {"wrong-result"}
    assert roles(windows, "drained") == ["candidate"] * 3
    assert roles(windows, "backlog") == ["candidate"] * 5


def test_a_failure_in_a_window_names_that_stage(time_on_cpu: Time) -> None:
    report, _ = time_on_cpu("1 / 0 if self.calls else x * 2")
    assert [(f["rule"], f["stage"]) for f in report["findings"]] == [("candidate-failed", "timing")]


def test_only_the_baselines_scatter_prolongs_the_timing(time_on_cpu: Time) -> None:
    _, windows = time_on_cpu(seconds="0.01 * (1 + self.calls % 2)")
    assert len(roles(windows, "drained")) == 2 * 20
    # Seven slow windows leave the upper quartile at the 32nd.
    _, windows = time_on_cpu(baseline_seconds="0.02 if self.calls < 7 else 0.01")
    assert len(roles(windows, "drained")) == 2 * 32


def test_windows_go_on_while_the_baseline_scatters() -> None:
    steady, scattered = [0.01, 0.01001], [0.01, 0.02]
    assert are_enough(steady * 10, spent=1)
    assert not are_enough(steady * 10 + [0.01], spent=1), "each order must come equally often"
    assert not are_enough(scattered * 50, spent=10)
    assert are_enough(scattered * 50, spent=25)
    assert are_enough([seconds / 100 for seconds in scattered * 50], spent=3)
    assert not are_enough(steady * 2, spent=100), "a 95% interval needs six pairs"
