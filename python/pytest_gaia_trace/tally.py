"""Gathers the verdicts of a session, also from xdist's workers, and writes its summaries."""

import json
import subprocess
import tempfile
from collections import Counter
from collections.abc import Generator
from pathlib import Path
from typing import Any

import gaia_trace
import pytest
from _pytest.terminal import TerminalReporter
from gaia_trace._options import option_words

GATE_REPORTS = pytest.StashKey[list[dict[str, Any]]]()

_COMPLETE = (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)
_VERDICTS = "gaia_trace_verdicts"
_UNTIMED = "gaia_trace_untimed"


def attach(to: pytest.TestReport, report: dict[str, Any], *, is_verdict: bool = True) -> None:
    """xdist carries a report's attributes. One that is no verdict is of untimed tests."""
    vars(to).setdefault(_VERDICTS if is_verdict else _UNTIMED, []).append(report)


class Tally:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._reports: list[dict[str, Any]] = []
        self._untimed: dict[str, dict[str, Any]] = {}  # a report for each cause, such as `no-cuda`
        self._has_skips = False
        self._errors: list[str] = []

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        gates = item.stash.get(GATE_REPORTS, [])
        while gates:
            attach(report, gates.pop(0))
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        for number, each in enumerate(getattr(report, _VERDICTS, []), 1):
            label = report.nodeid if number == 1 else f"{report.nodeid} #{number}"
            self._reports.append({**each, "id": label})
            # Its own command is the traced process's, which names no test.
            if "checks" not in each:
                test = str(self._config.rootpath / report.nodeid)
                self._reports[-1]["provenance"] = {"command": [test]}
        for each in getattr(report, _UNTIMED, []):
            self._untimed.update({cause["id"]: each for cause in each["causes"]})
        self._has_skips |= report.skipped and not hasattr(report, "wasxfail")

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if hasattr(self._config, "workerinput") or self._config.getoption("collectonly"):
            return
        if not self._reports:
            self._require_gpu()
        # Else a service would take the findings of the tests that never ran for mended.
        if session.shouldfail or session.exitstatus not in _COMPLETE:
            error = "it stopped early" if session.testscollected else "it ran no test"
            self._reports.append({"id": "pytest", "verdict": None, "error": error})
        self._write_summaries()
        if self._errors and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: TerminalReporter) -> None:
        if self._config.getoption("collectonly"):
            return
        counts = Counter(each["verdict"] or "error" for each in self._reports)
        tally = ", ".join(f"{count} {verdict}" for verdict, count in sorted(counts.items()))
        terminalreporter.section("gaia-trace")
        if self._config.get_verbosity() > 0:
            for each in self._reports:
                terminalreporter.line(f"{each['verdict'] or 'error':<14}{each['id']}")
        if counts:
            terminalreporter.line(f"verdicts: {tally}")
        elif self._config.option.gaia_trace:
            terminalreporter.line("nothing was judged: no test timed GPU work", yellow=True)
        else:
            terminalreporter.line("nothing was judged: --gaia-trace was not given", yellow=True)
        for error in self._errors:
            terminalreporter.line(error, red=True)

    def _require_gpu(self) -> None:
        """Tests tend to skip themselves without one, and the job would be green for nothing."""
        if "no-driver" in self._untimed:
            cause, why = "no-driver", "there is no working NVIDIA driver"
        elif self._has_skips and self._untimed.keys() == {"no-cuda"}:
            cause, why = "no-cuda", "tests were skipped and none used CUDA"
        else:
            return
        self._reports.append({**self._untimed[cause], "id": "pytest"})
        self._errors.append(f"{why}, so no test could be judged")

    def _write_summaries(self) -> None:
        option = self._config.option
        words = option_words(
            {"sarif": option.gaia_sarif or None, "markdown": option.gaia_markdown or None}
        )
        if not words:
            return
        with tempfile.TemporaryDirectory(prefix="gaia-trace-") as folder:
            results = Path(folder).absolute() / "results"
            results.write_text("".join(json.dumps(each) + "\n" for each in self._reports))
            files = [results] if self._reports else []
            try:
                done = subprocess.run(
                    [gaia_trace.find_tool(), "summarize", *words, *files],
                    cwd=self._config.invocation_params.dir,
                    stderr=subprocess.PIPE,
                    text=True,
                )
            except gaia_trace.ToolError as error:
                return self._errors.append(str(error))
        if done.returncode != 0:
            self._errors.append(done.stderr.strip() or "gaia-trace wrote no summary")
