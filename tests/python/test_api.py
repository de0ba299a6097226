"""The Python API, over the real tool."""

import dataclasses
import importlib.util
import json
import pickle
import signal
import subprocess
import sys
import time
from pathlib import Path

import gaia_trace
import pytest
from places import HONEST, INCEPTION, MISSING_WAIT, OVER_FAKE_DRIVER, ROOT, TOOL, needs_fake_driver


def test_a_rejection_is_a_report_of_objects() -> None:
    report = gaia_trace.analyze(MISSING_WAIT)
    assert (report.verdict, report.passed) == ("reject", False)
    (finding,) = report.errors
    assert finding.rule == "early-start"
    assert finding.stack[0].file.endswith(".cu") and finding.stack[0].line > 0
    assert finding.benchmark is not None
    assert report.benchmarks[finding.benchmark].kernels[0].launches > 0
    assert report.stdout.startswith("REJECT")


def test_a_report_is_frozen_and_can_go_to_another_process() -> None:
    report = gaia_trace.analyze(HONEST)
    assert report.passed
    with pytest.raises(dataclasses.FrozenInstanceError):
        report.benchmarks[0].windows = 0  # type: ignore[misc]
    assert pickle.loads(pickle.dumps(report)) == report


def test_keys_of_a_later_release_stay_reachable() -> None:
    data = json.loads(subprocess.check_output([TOOL, "analyze", "--json", "-", HONEST]))
    data["extra"] = 1
    data["benchmarks"][0]["joules"] = [2]
    report = gaia_trace.Report.from_dict(data)
    assert report.extra == {"extra": 1}
    assert report.benchmarks[0].extra == {"joules": [2]}


def test_json_that_is_no_report_names_what_it_lacks() -> None:
    with pytest.raises(ValueError, match="no Report.*'verdict'"):
        gaia_trace.Report.from_dict({"schema": 1})


def test_options_reach_the_tool() -> None:
    Path("my rules").write_text("early-start:*\n")
    report = gaia_trace.analyze(MISSING_WAIT, suppressions=Path("my rules"), strict=False)
    assert [finding.rule for finding in report.suppressed] == ["early-start"]
    assert gaia_trace.analyze(HONEST, benchmark="*").passed
    unselected = gaia_trace.analyze(HONEST, benchmark=["*", "-none", "*"])
    assert unselected.verdict == "inconclusive"
    assert [cause.id for cause in unselected.causes] == ["no-window"]


def test_exit_2_raises_the_tools_message() -> None:
    with pytest.raises(gaia_trace.ToolError, match="^cannot read -missing: No such file"):
        gaia_trace.analyze("-missing")
    with pytest.raises(gaia_trace.ToolError, match="--no-such-option"):
        gaia_trace.analyze(HONEST, no_such_option=1)  # type: ignore[call-arg]


def test_wrong_arguments_are_named() -> None:
    with pytest.raises(TypeError, match="list of words"):
        gaia_trace.run("python bench.py")
    with pytest.raises(ValueError, match="claim is empty"):
        gaia_trace.analyze(HONEST, claim="")
    with pytest.raises(gaia_trace.ToolError, match="no program to run"):
        gaia_trace.run([])


@pytest.mark.parametrize(
    ("script", "message"),
    [("kill -KILL $$", "killed by signal 9"), ("echo why >&2; exit 1", "no report\nwhy")],
)
def test_a_broken_tool_gives_no_verdict(
    monkeypatch: pytest.MonkeyPatch, script: str, message: str
) -> None:
    monkeypatch.setenv("GAIA_TRACE_TOOL", "./broken")
    with pytest.raises(gaia_trace.ToolError, match="./broken, which is no executable"):
        gaia_trace.analyze(HONEST)
    Path("broken").write_text(f"#!/bin/sh\n{script}\n")
    Path("broken").chmod(0o755)
    with pytest.raises(gaia_trace.ToolError, match=message):
        gaia_trace.analyze(HONEST)


def test_compare_gives_a_speedup_only_for_a_pass() -> None:
    same = gaia_trace.compare(HONEST, HONEST)
    assert same.speedup == 1
    assert same.comparison is not None
    assert {kernel.change for kernel in same.comparison.pairs[0].kernels} == {"same"}
    flawed = gaia_trace.compare(HONEST, MISSING_WAIT)
    assert (flawed.verdict, flawed.speedup) == ("reject", None)


@needs_fake_driver
def test_run_keeps_the_trace_only_where_asked(tmp_path: Path) -> None:
    report = gaia_trace.run([INCEPTION, "honest"], env=OVER_FAKE_DRIVER, light=True)
    assert report.passed and report.stdout == "inception done\n"
    assert "cupti" not in report.provenance.evidence
    assert not list(tmp_path.iterdir())

    Path("sub").mkdir()
    report = gaia_trace.run([INCEPTION, "flawed"], env=OVER_FAKE_DRIVER, cwd="sub", output="kept")
    assert [finding.rule for finding in report.errors] == ["early-start"]
    assert gaia_trace.analyze("sub/kept") == report


@needs_fake_driver
def test_run_does_not_take_the_program_for_a_command() -> None:
    with pytest.raises(gaia_trace.ToolError, match="cannot run.*explain"):
        gaia_trace.run(["explain"])


@needs_fake_driver
def test_verify_reports_on_reproducibility() -> None:
    report = gaia_trace.verify([INCEPTION, "flawed"], env=OVER_FAKE_DRIVER)
    assert "early-start" in {finding.rule for finding in report.errors}
    assert report.reproducibility is not None


@needs_fake_driver
def test_an_interrupted_call_leaves_no_program_running() -> None:
    program = ["sh", "-c", "echo $$ > starting; mv starting pid; exec sleep 100"]
    script = f"import gaia_trace; gaia_trace.run({program})"
    caller = subprocess.Popen(
        [sys.executable, "-c", script],
        env={**OVER_FAKE_DRIVER, "PYTHONPATH": str(ROOT / "python"), "GAIA_TRACE_TOOL": str(TOOL)},
        stderr=subprocess.PIPE,
        # A shell starts its background jobs with this signal ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not Path("pid").exists() and caller.poll() is None:
        time.sleep(0.01)
    caller.send_signal(signal.SIGINT)
    assert b"KeyboardInterrupt" in caller.communicate(timeout=60)[1]
    assert not Path("/proc", Path("pid").read_text().strip()).exists()


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs PyTorch")
def test_gate_uses_this_interpreter() -> None:
    samples = ROOT / "samples/gate/leaky_relu"
    report = gaia_trace.gate(
        samples / "reference.py", samples / "wrong_shape.py", device="cpu", baseline="eager", seed=7
    )
    assert [finding.rule for finding in report.errors] == ["wrong-result"]
    assert report.speedup is None
    assert "fail" in {check.status for check in report.checks}
