"""The user's pytest under --gaia-trace: it has each test run by a traced one.

Tests share that process until one may have timed something. Then it ends, so that a trace holds
the timings of just one test, and its verdict is that test's.
"""

import hashlib
import os
import re
import shutil
import sys
import uuid
import warnings
from collections.abc import Generator
from pathlib import Path
from typing import Literal

import gaia_trace
import pytest
from gaia_trace._options import option_words

from . import benchmark_results
from .messages import Outcome, RaisedWarning, Request, Setup, key_of
from .tally import attach
from .traced_pytest import TracedPytest
from .verdicts import Judgement

_LAST_WORDS = 4000


class Supervisor:
    def __init__(self, config: pytest.Config) -> None:
        if config.getoption("usepdb", False) or config.getoption("trace", False):
            raise pytest.UsageError(
                "--gaia-trace runs tests in another process, out of pdb's reach"
            )
        option = config.option
        if option.gaia_suppressions and not os.path.isfile(option.gaia_suppressions):
            raise pytest.UsageError(f"--gaia-suppressions: {option.gaia_suppressions} is no file")
        self._keep = Path(option.gaia_keep).absolute() if option.gaia_keep else None
        try:
            tool = gaia_trace.find_tool()
            if self._keep is not None:
                self._keep.mkdir(parents=True, exist_ok=True)
        except (gaia_trace.ToolError, OSError) as error:
            raise pytest.UsageError(f"--gaia-trace: {error}") from None
        names = ("strict", "light", "suppressions")
        words = option_words({name: getattr(option, f"gaia_{name}") or None for name in names})
        self._tool = [str(tool), *words]
        self._config = config
        # As they are before any test's module has changed them.
        self._path, self._environment = sys.path[:], dict(os.environ)
        self._traced: TracedPytest | None = None
        self._was_cut_short = False

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(
        self, item: pytest.Item, nextitem: pytest.Item | None
    ) -> bool | None:
        if not _is_traced(item):
            return None
        item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        traced = self._traced = self._traced or self._start(item)
        next_test = key_of(nextitem) if nextitem is not None and _is_traced(nextitem) else None
        outcome = traced.run(Request(key_of(item), next_test))
        judgement = traced.finish() if outcome is None or outcome.is_last else None
        output = traced.new_output()
        if self._config.getoption("capture", "no") == "no":
            sys.stdout.write(output)
        if outcome is not None and outcome.session_exit is not None:
            reason, status = outcome.session_exit
            if judgement is not None and judgement.fails(outcome.may_have_timed):
                reason, status = f"{reason}\n\n{judgement.text}", status or None
            pytest.exit(reason, status)

        if outcome is None or not outcome.reports:
            reports = _reports_of_loss(item, outcome, judgement, output)
        else:
            reports = self._take_over(item, outcome)
            if judgement is not None:
                self._apply(judgement, item, outcome, reports, traced.trace)
        if judgement is not None:
            self._was_cut_short = outcome is None or outcome.may_have_timed
            self._close()
        for report in reports:
            item.ihook.pytest_runtest_logreport(report=report)
        item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        if _is_traced(item):
            pytest.fail("another plugin runs this test where --gaia-trace cannot see it", False)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_teardown(
        self, item: pytest.Item, nextitem: pytest.Item | None
    ) -> Generator[None, None, None]:
        try:
            yield
        finally:
            if nextitem is not None and _is_traced(nextitem):
                item.session._setupstate.teardown_exact(None)

    @pytest.hookimpl(optionalhook=True, tryfirst=True)
    def pytest_timeout_set_timer(self, item: pytest.Item) -> bool | None:
        """pytest-timeout runs in the traced process too, where it does not count the start."""
        return True if _is_traced(item) else None

    def pytest_sessionfinish(self, exitstatus: int) -> None:
        # After -x, the fixtures of the traced process are yet to be torn down.
        if self._traced is not None and exitstatus != pytest.ExitCode.INTERRUPTED:
            self._traced.finish()
        self._close()

    def _close(self) -> None:
        if self._traced is not None:
            self._traced.close()
        self._traced = None

    def _start(self, item: pytest.Item) -> TracedPytest:
        config = self._config
        factory = getattr(config, "_tmp_path_factory", None)
        worker = getattr(config, "workerinput", None)
        # Where one test times, its neighbours tend to. pytest takes no path with a bracket.
        collects_one_file = self._was_cut_short and "[" not in str(item.path)
        setup = Setup(
            arguments=tuple(map(str, config.invocation_params.args)),
            only_file=str(item.path) if collects_one_file else None,
            base_temp=str(factory.mktemp("traced")) if factory else None,
            xdist_worker=dict(worker) if worker else None,
        )
        cwd = config.invocation_params.dir
        environment = {**self._environment, **_coverage_variables(config)}
        return TracedPytest(self._tool, setup, self._path, cwd, environment)

    def _take_over(self, item: pytest.Item, outcome: Outcome) -> list[pytest.TestReport]:
        for raised in outcome.warnings:
            _warn(item, raised)
        benchmark_results.add(item, outcome.benchmarks)
        return [
            item.ihook.pytest_report_from_serializable(
                config=self._config, data={**data, "nodeid": item.nodeid}
            )
            for data in outcome.reports
        ]

    def _apply(
        self,
        judgement: Judgement,
        item: pytest.Item,
        outcome: Outcome,
        reports: list[pytest.TestReport],
        trace: Path,
    ) -> None:
        if not judgement.concerns(outcome.may_have_timed):
            return attach(reports[-1], judgement.report, is_verdict=False)
        attach(reports[-1], judgement.report)
        if self._keep is not None and judgement.report["verdict"] and trace.exists():
            shutil.move(trace, self._keep / _trace_name(item.nodeid))
        if judgement.report["verdict"] != "pass":
            return judgement.fail(reports)
        for finding in judgement.findings:
            frame = finding["stack"][0] if finding["stack"] else {"file": "", "line": 0}
            what, fix, file = map(_printable, (finding["message"], finding["fix"], frame["file"]))
            message = f"{finding['rule']}: {what}\n  fix: {fix}"
            _warn(item, RaisedWarning("GaiaTraceWarning", message, file, frame["line"]))


def _is_traced(item: pytest.Item) -> bool:
    """`gate` traces its own processes, and gives its test a verdict of its own."""
    uses_gate = "_gaia_trace_gate" in getattr(item, "fixturenames", ())
    return not uses_gate and item.get_closest_marker("no_gaia_trace") is None


def _coverage_variables(config: pytest.Config) -> dict[str, str]:
    """pytest-cov ends by merging every file whose name begins with that of its own."""
    controller = getattr(config.pluginmanager.get_plugin("_cov"), "cov_controller", None)
    if controller is None:
        return {}
    own = config.invocation_params.dir / controller.cov.config.data_file
    return {"COVERAGE_FILE": f"{own}.traced-{uuid.uuid4().hex}"}


def _printable(text: str) -> str:
    """A name from the program must not begin a line of a job's log, or steer a terminal."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def _warn(item: pytest.Item, raised: RaisedWarning) -> None:
    # pytest's filters have had their say, and its summary needs only the class's name.
    category = type(raised.category, (Warning,), {"__module__": "builtins"})
    message = warnings.WarningMessage(raised.message, category, raised.file, raised.line)
    item.ihook.pytest_warning_recorded.call_historic(
        kwargs={
            "warning_message": message,
            "when": "runtest",
            "nodeid": item.nodeid,
            "location": None,
        }
    )


def _reports_of_loss(
    item: pytest.Item, outcome: Outcome | None, judgement: Judgement | None, output: str
) -> list[pytest.TestReport]:
    what = (
        "the traced pytest ended before this test did"
        if outcome is None
        else "the traced pytest did not collect this test; is its id the same in every run?"
    )
    details = judgement.text if judgement is not None and outcome is None else ""
    message = "\n\n".join(filter(None, [f"gaia-trace: {what}", details, output[-_LAST_WORDS:]]))

    def report(when: Literal["setup", "call", "teardown"], error: str | None) -> pytest.TestReport:
        keywords = dict.fromkeys(item.keywords, 1)
        result: Literal["failed", "passed"] = "failed" if error else "passed"
        return pytest.TestReport(item.nodeid, item.location, keywords, result, error, when)

    reports = [report("setup", None), report("call", message), report("teardown", None)]
    attach(reports[-1], Judgement.of_failure(what).report)
    return reports


def _trace_name(test: str) -> str:
    """The same in every run, and another for each test."""
    digest = hashlib.sha256(test.encode(errors="replace")).hexdigest()[:8]
    return f"{re.sub(r'[^A-Za-z0-9_]+', '.', test).strip('.')[-150:]}.{digest}.gaiatrace"
