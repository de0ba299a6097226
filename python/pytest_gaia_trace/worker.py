"""The traced pytest. It runs the tests that it is asked for, until one may have timed something."""

import os
import sys
import warnings
from collections.abc import Generator
from multiprocessing.connection import Connection

import pytest
from _pytest.terminal import TerminalReporter

from . import WORKER_NAME, benchmark_results
from .messages import Outcome, RaisedWarning, Request, Setup, key_of
from .timer_watch import TimerWatch

# The user's pytest chooses the tests, and writes the results.
_QUIET_OPTIONS = {
    **dict.fromkeys(["lf", "failedfirst", "newfirst", "cacheclear", "looponfail"], False),
    **dict.fromkeys(["stepwise", "stepwise_skip", "stepwise_reset", "distload"], False),
    **dict.fromkeys(["xmlpath", "pastebin", "numprocesses"], None),
    **dict.fromkeys(["benchmark_json", "benchmark_save", "benchmark_autosave"], None),
    **dict.fromkeys(["benchmark_compare", "benchmark_compare_fail", "benchmark_histogram"], None),
    "dist": "no",
    "maxfail": 0,
    "log_file_mode": "a",
}


def serve(channel: Connection) -> None:
    setup: Setup = channel.recv()
    worker = Worker(channel, setup)
    status = pytest.main(list(setup.arguments), plugins=[worker])
    # The tests' own results are in their reports.
    sys.exit(0 if worker.has_served else status)


class Worker:
    __name__ = WORKER_NAME

    def __init__(self, channel: Connection, setup: Setup) -> None:
        self._channel = channel
        self._setup = setup
        self._watch = TimerWatch()
        self._reports: list[pytest.TestReport] = []
        self._outcome = Outcome()
        self.has_served = False

    @pytest.hookimpl(wrapper=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, int, int]:
        vars(config.option).update(_QUIET_OPTIONS, basetemp=self._setup.base_temp, tx=[])
        if self._setup.only_file is not None:
            config.args = [self._setup.only_file]
        return (yield)

    @pytest.hookimpl(trylast=True)
    def pytest_configure(self, config: pytest.Config) -> None:
        plugins = config.pluginmanager
        for name in ("lfplugin", "nfplugin"):
            plugins.set_blocked(name)
        # Its numbers would be taken for figures that the test prints. Other plugins need one.
        if plugins.unregister(name="terminalreporter") is not None:
            nowhere = open(os.devnull, "w")  # noqa: SIM115
            plugins.register(TerminalReporter(config, nowhere), "terminalreporter")

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            os.write(1, f"{report.longreprtext}\n".encode(errors="replace"))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        if self._setup.xdist_worker is not None:
            vars(session.config)["workerinput"] = self._setup.xdist_worker
        benchmark_results.enable(session.config)
        items = {key_of(item): item for item in session.items}
        while not self._outcome.is_last:
            try:
                request: Request = self._channel.recv()
            except EOFError:
                break
            self._reports, self._outcome = [], Outcome(is_last=True)
            if request.test in items:
                self._run(items[request.test], items.get(request.next_test or ()))
            self._channel.send(self._outcome)
        self.has_served = True
        return True

    def _run(self, item: pytest.Item, next_item: pytest.Item | None) -> None:
        config, outcome = item.config, self._outcome
        outcome.is_last = next_item is None
        self._watch.begin_test()
        try:
            item.ihook.pytest_runtest_protocol(item=item, nextitem=next_item)
        except pytest.exit.Exception as request:
            outcome.session_exit, outcome.is_last = (request.msg, request.returncode), True
        outcome.may_have_timed = self._watch.may_have_timed()
        outcome.is_last |= outcome.may_have_timed
        outcome.benchmarks = benchmark_results.take(config)
        for report in self._reports:
            report.user_properties = [(n, _portable(v)) for n, v in report.user_properties]
            outcome.reports.append(
                config.hook.pytest_report_to_serializable(config=config, report=report)
            )
        # pytest has captured it where the shim does not look for printed times.
        if outcome.may_have_timed and self._reports:
            printed = self._reports[-1].capstdout + self._reports[-1].capstderr
            os.write(1, printed.encode(errors="replace"))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self) -> Generator[None, None, None]:
        with self._watch.watching():
            return (yield)

    pytest_runtest_call = pytest_runtest_setup

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> Generator[None, None, None]:
        with self._watch.watching():
            yield
        self._outcome.is_last |= self._watch.may_have_timed() or self._watch.has_full_logs()
        if self._outcome.is_last:
            # Here, an error in the teardown of a wider fixture is still reported.
            with self._watch.watching():
                item.session._setupstate.teardown_exact(None)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._reports.append(report)

    def pytest_warning_recorded(self, warning_message: warnings.WarningMessage, when: str) -> None:
        if when == "runtest":
            raised = warning_message
            self._outcome.warnings.append(
                RaisedWarning(
                    raised.category.__name__, str(raised.message), raised.filename, raised.lineno
                )
            )


def _portable(value: object) -> object:
    return value if type(value) in (bool, int, float, type(None)) else str(value)
