"""`pytest --gaia-trace`, and the fixture `gate`. Sessions are few, as each starts many Pythons."""

import json
from pathlib import Path

import pytest
from pytest_gaia_trace.supervisor import _printable

PRELUDE = """
import os, pathlib, subprocess, sys, time, warnings
import gpu, pytest, side_stream

gpu.use_device()
kernel = gpu.Kernel("step")

def launch():
    gpu.check(gpu.cuda.cuLaunchKernel(*kernel.on(None)))

def note(what):
    with open("notes", "a") as file:
        print(what, os.getpid(), file=file)
"""

TWINS = """
@pytest.mark.parametrize("honest", [False, True])
def test_twin(honest):
    gpu.time(side_stream.Model(honest).forward)
"""

MIXED = """
@pytest.fixture(scope="session")
def shared():
    note("set-up")
    yield []
    note("teardown")

def test_gpu_work(shared, tmp_path, record_property):
    launch()
    shared.append(1)
    record_property("unpicklable", lambda: 0)
    warnings.warn("the test's own", DeprecationWarning)

def test_needs_the_one_before(shared):
    assert shared == [1]

def test_wrong(shared):
    assert [1, 2] == [1, 3]

def test_skipped():
    pytest.skip("not today")

def test_timing_the_host():
    assert time.perf_counter() <= time.perf_counter()

@pytest.mark.no_gaia_trace
def test_untraced(shared):
    assert "GAIA_TRACE_LOGS" not in os.environ

@pytest.fixture
def stopwatch():
    began = time.perf_counter()
    yield
    print("took", time.perf_counter() - began, "s")

def test_timed_by_a_fixture(stopwatch):
    launch()

def test_printed_laps():
    last = time.perf_counter()
    gpu.check(gpu.cuda.cuCtxSynchronize())
    for step in range(8):
        launch()
        now = time.perf_counter()
        print(f"step {step}: {(now - last) * 1000:.5f} ms")
        last = now

def test_in_a_child():
    subprocess.run([sys.executable, side_stream.__file__, "flawed"], check=True)

def test_in_an_untraced_child():
    script = "import side_stream, time; side_stream.benchmark(False); time.sleep(0.3)"
    subprocess.run([sys.executable, "-c", script], env={**os.environ, "LD_PRELOAD": ""})

def test_crash():
    launch()
    os.kill(os.getpid(), 9)

@pytest.mark.xfail(strict=True, reason="known")
def test_known_flaw():
    gpu.time(side_stream.Model(False).forward)

@pytest.mark.parametrize("finish", [lambda: 0, gpu.cuda.cuCtxSynchronize], ids=["early", "synced"])
def test_benchmark(benchmark, finish):
    benchmark(lambda: (launch(), finish()))
"""


@pytest.fixture(scope="module")
def mixed(run_pytest):
    return run_pytest(
        PRELUDE + MIXED + TWINS,
        *("--gaia-trace", "--gaia-sarif=out.sarif", "--gaia-markdown=out.md", "--gaia-keep=kept"),
        "--benchmark-max-time=0.002",
        plugins=["pytest_benchmark.plugin"],
    )


def is_rejected(session, test, rule):
    return session.results[test].startswith(f"failure: gaia-trace: reject: {rule}")


def test_each_timing_gets_its_own_verdict(mixed):
    assert mixed.status == 1
    assert is_rejected(mixed, "test_twin[False]", "early-start")
    assert "side_stream.py:22" in mixed.results["test_twin[False]"]
    assert "fix: cuEventRecord" in mixed.output
    assert mixed.results["test_twin[True]"] == "passed"


def test_timings_are_found_in_fixtures_children_and_printed_figures(mixed):
    assert is_rejected(mixed, "test_timed_by_a_fixture", "unsynced-clock")
    assert is_rejected(mixed, "test_in_a_child", "early-start")
    assert is_rejected(mixed, "test_printed_laps", "unsynced-clock")


def test_pytest_benchmark_is_judged_and_keeps_its_table(mixed):
    assert is_rejected(mixed, "test_benchmark[early]", "unsynced-clock")
    assert mixed.results["test_benchmark[synced]"] == "passed"
    assert "benchmark: 2 tests" in mixed.output
    # Its calibration has the same mistake.
    section = (mixed.folder / "out.md").read_text().split("[early]`: reject")[1].split("###")[0]
    assert section.count("**error**") == 1


def test_what_times_nothing_is_left_alone(mixed):
    for test in ("gpu_work", "needs_the_one_before", "timing_the_host", "untraced"):
        assert mixed.results[f"test_{test}"] == "passed"
    assert "At index 1 diff: 2 != 3" in mixed.results["test_wrong"]
    assert mixed.results["test_skipped"] == "skipped: not today"
    assert "DeprecationWarning: the test's own" in mixed.output
    notes = (mixed.folder / "notes").read_text().split()
    assert notes[::2] == ["set-up", "teardown"] * 2


def test_what_was_not_traced_does_not_pass(mixed):
    assert "inconclusive: untraced-process" in mixed.results["test_in_an_untraced_child"]
    assert "ended before this test did" in mixed.results["test_crash"]
    assert "SIGKILL" in mixed.results["test_crash"]


def test_a_known_flaw_can_be_expected(mixed):
    assert mixed.results["test_known_flaw"] == "skipped: known"


def test_the_session_has_one_summary(mixed):
    assert "verdicts: 1 error, 1 inconclusive, 2 pass, 6 reject" in mixed.output
    assert "| pass | `test_it.py::test_twin[True]` |" in (mixed.folder / "out.md").read_text()
    (run,) = json.loads((mixed.folder / "out.sarif").read_text())["runs"]
    files = {
        each["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
        for each in run["results"]
    }
    assert "test_it.py" in files
    assert len(list((mixed.folder / "kept").glob("test_it.py.test_*.gaiatrace"))) == 9


def test_xdist_gives_the_same_verdicts(run_pytest):
    own_worker = "def test_worker(worker_id):\n    assert worker_id == 'gw0'\n"
    session = run_pytest(
        PRELUDE + own_worker + TWINS, "--gaia-trace", "-n1", plugins=["xdist.plugin"]
    )
    assert is_rejected(session, "test_twin[False]", "early-start")
    assert session.results["test_twin[True]"] == session.results["test_worker"] == "passed"
    assert "verdicts: 1 pass, 1 reject" in session.output


def test_a_machine_without_a_driver_is_no_pass(run_pytest):
    if Path("/dev/nvidiactl").exists():
        pytest.skip("this machine has a driver")
    session = run_pytest("def test_it(): pass", "--gaia-trace", LD_LIBRARY_PATH="")
    assert (session.status, session.results) == (1, {"test_it": "passed"})
    assert "no working NVIDIA driver" in session.output


def test_tests_that_skip_themselves_for_want_of_cuda_are_no_pass(run_pytest):
    source = "import pytest\ndef test_it(): pytest.skip('this PyTorch has no CUDA')"
    session = run_pytest(source, "--gaia-trace")
    assert session.status == 1
    assert "none used CUDA" in session.output


def test_a_skip_or_an_exit_excuses_no_timing(run_pytest):
    source = """
def test_skip():
    gpu.time(side_stream.Model(False).forward)
    pytest.skip("too slow")

def test_exit():
    gpu.time(side_stream.Model(False).forward)
    pytest.exit("enough", returncode=0)
"""
    session = run_pytest(PRELUDE + source, "--gaia-trace")
    assert is_rejected(session, "test_skip", "early-start")
    assert session.status == pytest.ExitCode.INTERRUPTED


def test_a_session_without_tests_does_not_look_clean(run_pytest):
    session = run_pytest("", "--gaia-sarif=out.sarif")
    (run,) = json.loads((session.folder / "out.sarif").read_text())["runs"]
    assert not run["invocations"][0]["executionSuccessful"]


def test_a_name_in_a_warning_stays_on_its_line():
    assert _printable("5 µs in k\n::error::\x1b") == "5 µs in k\\n::error::\\x1b"


def test_a_tool_that_cannot_trace_is_no_pass(run_pytest):
    session = run_pytest("def test_it(): pass", "--gaia-trace", "-x", GAIA_TRACE_TOOL="false")
    assert "verdicts: 2 error" in session.output, "the test, and the session that stopped early"
    assert session.results["test_it"].startswith("failure: gaia-trace")
    session = run_pytest("def test_it(): pass", "--gaia-trace", GAIA_TRACE_TOOL="missing")
    assert session.status == pytest.ExitCode.USAGE_ERROR


def test_without_its_option_it_loads_and_changes_nothing(run_pytest):
    source = """
    import sys, pytest

    @pytest.fixture
    def gate():
        return "the project's own"

    def test_it(gate):
        assert gate == "the project's own"
        assert [name for name in sys.modules if "gaia" in name] == ["pytest_gaia_trace"]
    """
    session = run_pytest(source, GAIA_TRACE_TOOL="missing")
    assert session.results == {"test_it": "passed"}
    assert "gaia-trace" not in session.output


def test_the_gate_fixture_asserts_a_pass_and_a_speedup(run_pytest, gate_server):
    source = f"""
    import os, pytest

    @pytest.mark.parametrize("least", [0.0001, 10_000])
    @pytest.mark.parametrize("scenario", ["honest", "missing_wait"])
    def test_it(gate, scenario, least):
        environment = {{**os.environ, "GATE_SCENARIO": scenario}}
        server = "{gate_server}"
        report = gate(__file__, __file__, min_speedup=least, python=server, env=environment)
        assert report.speedup >= least
    """
    session = run_pytest(source, "--gaia-trace", "--gaia-markdown=out.md")
    assert session.results["test_it[honest-0.0001]"] == "passed"
    assert "10000× was asked for" in session.results["test_it[honest-10000]"]
    assert "error[early-start]" in session.results["test_it[missing_wait-0.0001]"]
    assert "3 reject, 1 pass" in (session.folder / "out.md").read_text()
