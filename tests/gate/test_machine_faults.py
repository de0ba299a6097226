"""Whose fault a failure is, and what its message says."""

import os
import shutil
import signal
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import pytest
from gaia_harness.common import device
from gaia_harness.common.errors import Location, UsageError, summarise
from gaia_harness.common.job import Job
from gaia_harness.common.judge_messages import Ending
from gaia_harness.common.vocabulary import Role, Stage
from gaia_harness.common.worker_messages import Raised
from gaia_harness.judge.machine_faults import machine_fault
from gaia_harness.judge.remote_worker import FailureKind, WorkerFailure
from gaia_harness.server.machine import choose_gpu
from support import Gate, candidate, reference, write_files

DOUBLE = reference("return x * 2")
SPINS = "subprocess.run(['ptxas-next', '-c', 'while :; do :; done'], executable='sh')"


def fault(folder: Path, error: str = "", kind: str = "cpu", **ending: Any) -> Any:
    """The cause of a candidate's raising `error`, or else of its being killed."""
    raised = Raised(error, False, error, False, 0, Location()) if error else None
    how = FailureKind.RAISED if error else FailureKind.DIED
    failure = WorkerFailure(Role.CANDIDATE, Stage.BUILD, how, raised=raised)
    plain = {"exit_code": -signal.SIGKILL, "printed": "", "saw_oom_kill": False, "hogged": False}
    job = Job(folder, folder, folder, None)
    return machine_fault(job, failure, Ending(**plain | ending), device.Device(kind))


@pytest.mark.parametrize(
    "source",
    [
        "raise OSError(28, 'No space left on device')",
        "import os\nos.kill(os.getpid(), 9)",
        "raise MemoryError",
        "raise RuntimeError('CUDA-capable device(s) is/are busy or unavailable')",
        "import subprocess\nsubprocess.run(['my-own-compiler'])",
    ],
)
def test_a_candidates_own_words_excuse_nothing(gate: Gate, source: str) -> None:
    report = gate.judge(DOUBLE, source)
    assert (report.rules(), report.causes) == ({"candidate-failed"}, set())


def test_only_a_compiler_at_work_excuses_a_timeout(gate: Gate, tmp_path: Path) -> None:
    in_process = "def nvrtcCompileProgram():\n    pass\n"
    in_process += "while True: nvrtcCompileProgram(), sum(range(10**6))"
    files = {
        "ref.py": DOUBLE,
        "child.py": f"import subprocess\n{SPINS}",
        "sleeper.py": "import subprocess\nsubprocess.run(['nvcc', '600'], executable='sleep')",
        "inside.py": candidate(in_process),
    }
    write_files(tmp_path, files)
    child, sleeper, inside = [
        gate.send(tmp_path / "ref.py", tmp_path / name, timeout=2, build_timeout=2)
        for name in list(files)[1:]
    ]
    for report in map(gate.result, (child, inside)):
        assert (report.rules(), report.causes) == (set(), {"build-timeout"}), report
        assert report["retryable"] and "--build-timeout" in report["causes"][0]["message"]
    assert gate.result(sleeper).rules() == {"candidate-failed"}


def test_tools_are_looked_for_beside_the_interpreter(gate: Gate) -> None:
    top = f"assert {os.path.dirname(sys.executable)!r} == os.get_exec_path()[-1]"
    assert gate.judge(DOUBLE, candidate("return x * 2", top=top)).is_sound


@pytest.mark.parametrize(
    ("error", "tool"),
    [
        ("RuntimeError: Ninja is required to load C++ extensions", "ninja"),
        ("OSError: CUDA_HOME environment variable is not set.", "nvcc"),
        ("/bin/sh: 1: /opt/cuda/bin/nvcc: not found", "nvcc"),
        ("FileNotFoundError: [Errno 2] No such file or directory: 'g++'", "g++"),
    ],
)
def test_a_tool_is_missing_only_if_the_machine_lacks_it(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch, error: str, tool: str
) -> None:
    monkeypatch.setenv("PATH", str(tmp_path))
    for name in ("CUDA_HOME", "CUDA_PATH"):
        monkeypatch.delenv(name, raising=False)
    cause = fault(tmp_path, error)
    assert (cause.id, cause.retryable) == ("missing-tool", False)
    assert f"needs {tool}, " in cause.message
    (tmp_path / tool).touch(0o755)
    monkeypatch.setattr("torch.version.cuda", "13.0")
    assert fault(tmp_path, error) is None


def test_a_full_disk_is_the_machines_unless_the_candidate_filled_it(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    error = "fatal error: error writing to /tmp/cc.s: No space left on device"
    monkeypatch.setattr(os, "statvfs", lambda _: SimpleNamespace(f_bavail=0, f_frsize=4096))
    cause = fault(tmp_path, error)
    assert (cause.id, cause.retryable) == ("disk-full", True)
    assert fault(tmp_path, "NameError: x", printed=error) is None
    (tmp_path / "hoard").write_text("x" * 10_000)
    monkeypatch.setattr("gaia_harness.judge.machine_faults._MOST_BUILD_BYTES", 1000)
    assert fault(tmp_path, error) is None


def test_the_oom_killer_must_have_been_at_work(tmp_path: Path) -> None:
    compiler = "g++: fatal error: Killed signal terminated program cc1plus"
    for error in ("", compiler):
        cause = fault(tmp_path, error, saw_oom_kill=True)
        assert (cause.id, cause.retryable) == ("out-of-memory", True)
        assert fault(tmp_path, error) is None
    assert fault(tmp_path, saw_oom_kill=True, hogged=True) is None
    assert fault(tmp_path, "NameError: x", saw_oom_kill=True) is None


def test_exclusive_process_mode_is_named(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    error = "RuntimeError: CUDA error: CUDA-capable device(s) is/are busy or unavailable"
    monkeypatch.setattr(device, "call_driver", lambda _, mode, *__: setattr(mode._obj, "value", 3))
    cause = fault(tmp_path, error, "cuda")
    assert (cause.id, cause.retryable) == ("gpu-unavailable", False)
    assert "--compute-mode=DEFAULT" in cause.message


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
@pytest.mark.parametrize("captures", [True, False])
def test_a_compilers_error_names_the_users_file(gate: Gate, tmp_path: Path, captures: bool) -> None:
    source = f"""import os, subprocess
kernel = os.path.join(os.path.dirname(__file__), "k.c")
subprocess.run(["cc", "-c", kernel], check=True, capture_output={captures})"""
    write_files(tmp_path, {"r.py": DOUBLE, "c.py": source, "k.c": "\nint a = unheard_of;"})
    message = gate.judge_files(tmp_path / "r.py", tmp_path / "c.py")["findings"][0]["message"]
    assert f": {tmp_path}/k.c:2:9: error: " in message and "unheard_of" in message


@pytest.mark.parametrize(
    "line",
    [
        'cuda.cu(12): error: identifier "n" is undefined',
        "main.cpp:3:10: fatal error: cub.h: No such file or directory",
        "ptxas error   : Entry function 'k' uses too much shared data",
        "nvcc fatal   : Unsupported gpu architecture 'compute_99'",
    ],
)
def test_the_summary_of_a_failed_build_has_the_error_and_not_the_command(line: str) -> None:
    text = f"Error building extension 'k': [1/3] nvcc -Werror -c\nFAILED: k.o\n{line}\nninja: error"
    assert summarise(RuntimeError(text)) == f"RuntimeError: Error building extension 'k': {line}"


def test_the_summary_of_a_triton_error_has_its_innermost_reason() -> None:
    outer: Any = RuntimeError("at 4:8:\ndef kernel(x):\n    helper(x)\n    ^")
    outer.error_message, outer.__cause__ = None, ValueError("range must be a power of 2")
    assert summarise(outer) == "RuntimeError: at 4:8: range must be a power of 2"


def test_gpus_count_within_the_visible_ones() -> None:
    assert [choose_gpu(gpu, "4, GPU-ab") for gpu in ("0", "1", "GPU-ab", "")] == [
        *("4", "GPU-ab", "GPU-ab", "")
    ]
    assert choose_gpu("3", None) == "3"
    for gpu, visible in (("4", "4,5"), ("0", ""), ("1", "2,-1,3"), ("GPU-cd", "GPU-ab")):
        with pytest.raises(UsageError, match=f"within CUDA_VISIBLE_DEVICES={visible},"):
            choose_gpu(gpu, visible)
