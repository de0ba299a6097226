"""Candidates that misbehave, broken references, and awkward files."""

import json
from pathlib import Path

import pytest
from gaia_harness.common.processes import command_of
from support import Gate, candidate, reference, run_gate

DOUBLE = reference("return x * 2")
HANG = "import time\ntime.sleep(600)"
FAULT = "raise RuntimeError('CUDA error: an illegal memory access was encountered')"
TRITONS_ERROR = "raise type('CompilationError', (Exception,), {})('at 3:4')"
NVCCS_ERROR = "raise RuntimeError('k.cu(3): error: identifier is undefined')"


@pytest.mark.parametrize(
    ("source", "stage", "how", "mention"),
    [
        ("def broken(:", "build", "build", "SyntaxError"),
        ("print('nvcc: no such header')\nraise RuntimeError", "build", "build", "no such header"),
        ("import sys\nsys.exit(0)", "build", "build", "SystemExit"),
        ("class Other:\n    pass", "build", "build", "defines no ModelNew"),
        (candidate("return x", init=NVCCS_ERROR), "construct", "build", "is undefined"),
        (candidate(TRITONS_ERROR), "first call", "build", "CompilationError"),
        (candidate("return x", init="1 / 0"), "construct", "exception", "ZeroDivisionError"),
        (candidate("raise ValueError('illegal size')"), "first call", "exception", "failed in"),
        (candidate(FAULT), "first call", "fault", "faulted the GPU"),
        (candidate("os._exit(0)"), "first call", "crash", "exited with status 0"),
        (candidate("__import__('ctypes').string_at(0)"), "first call", "crash", "SIGSEGV"),
        (candidate("assert x.min() >= 0\nreturn x * 2"), "call", "exception", "on input negative"),
        (candidate("return torch.empty(1 << 45)"), "first call", "exception", "allocate"),
    ],
    ids=lambda value: "source" if len(value) > 30 else None,
)
def test_a_failure_names_its_stage_and_kind(
    gate: Gate, source: str, stage: str, how: str, mention: str
) -> None:
    report = gate.judge(DOUBLE, source)
    assert (report["exit_code"], report.rules()) == (1, {"candidate-failed"})
    assert (report["findings"][0]["stage"], report["failure"]) == (stage, how)
    assert (report["built"], report["correct"]) == (how != "build", False)
    assert mention in report.prose and mention in report["feedback"]
    assert "importlib" not in report.prose and "gaia_harness" not in report.prose


@pytest.mark.parametrize(
    ("error", "how"),
    [
        ("CUDA error: operation not supported on global/shared address space", "fault"),
        ("Triton Error [CUDA]: hardware stack error", "fault"),
        ("CUDA_ERROR_INVALID_PC: invalid program counter", "fault"),
        ("CUDA error: the launch timed out and was terminated", "fault"),
        ("cuMemsetD8_v2 failed with CUDA error 717", "fault"),
        ("cuLaunchKernel failed with CUDA error 701", "exception"),
        ("cudaErrorIllegalState: the operation cannot be performed", "exception"),
        ("CUDA error: operation not supported", "exception"),
    ],
)
def test_each_error_that_ends_a_context_is_a_fault(gate: Gate, error: str, how: str) -> None:
    assert gate.judge(DOUBLE, candidate(f"raise RuntimeError({error!r})"))["failure"] == how


def test_each_stage_has_its_time_limit(gate: Gate) -> None:
    hung = gate.judge(DOUBLE, candidate(HANG), timeout=3)
    assert "did not finish within 3 s in its first call" in hung.prose
    building = gate.judge(DOUBLE, HANG, build_timeout=2)
    assert "did not finish within 2 s while it was imported" in building.prose
    assert [(r["failure"], r["built"]) for r in (hung, building)] == [
        ("hang", True),
        ("hang", False),
    ]


def test_printing_and_forking_do_no_harm_and_leave_nothing(gate: Gate, tmp_path: Path) -> None:
    daemon = f"""
        import subprocess
        subprocess.Popen([{tmp_path.name!r}, "600"], executable="sleep", start_new_session=True)"""
    forward = """
        print('{"outputs": []}' * 1000)
        os.fork()
        return x * 2"""
    assert gate.judge(DOUBLE, candidate(forward, top=daemon)).is_sound
    commands = [command_of(int(entry.name)) for entry in Path("/proc").glob("[0-9]*")]
    assert f"{tmp_path.name}\0{600}\0".encode() not in commands


@pytest.mark.parametrize(
    ("forward", "mention"),
    [
        (r"raise ValueError(os.fsdecode(b'caf\xe9') + '\ud800')", r"caf\udce9\ud800"),
        (r"os.write(2, b'\xff\x00 said\n'); os._exit(3)", "said"),
        ("raise ValueError('long ' * 15_000_000)", "ValueError: long long"),
        ("print(('x' * 99 + '\\n') * 300_000, 'last words'); os.abort()", "last words"),
        ("os.closerange(0, 1024); __import__('time').sleep(600)", "closed the harness's"),
        ("raise SyntaxError('odd', ('f.py', 10**400, 1, ''))", "disturbed the harness"),
    ],
    ids=["surrogates", "bytes", "huge error", "flood", "closed descriptors", "huge number"],
)
def test_nothing_that_a_candidate_says_costs_its_result(
    gate: Gate, forward: str, mention: str
) -> None:
    report = gate.judge(DOUBLE, candidate(forward))
    (finding,) = report["findings"]
    assert mention in finding["message"] + finding.get("output", "")
    assert len(json.dumps(report)) < 20_000
    assert len(report["feedback"]) < 2500 and "\0" not in report["feedback"]


def test_a_candidate_may_remove_its_own_folder(gate: Gate) -> None:
    top = "import shutil\nshutil.rmtree(os.environ['HOME'], ignore_errors=True)"
    assert gate.judge(DOUBLE, candidate("return x * 2", top=top)).is_sound


@pytest.mark.parametrize(
    "reply",
    [b"\xff", b'{"message": "Done"}', b'{"message": "Called", "outputs": [7]}'],
    ids=["no JSON", "another message", "a wrong field"],
)
def test_a_malformed_reply_is_the_candidates_failure(gate: Gate, reply: bytes) -> None:
    # The worker's next reply is this one.
    forward = f"channel.encode = lambda *_: {reply!r}\nreturn x * 2"
    report = gate.judge(DOUBLE, candidate(forward, top="from gaia_harness.common import channel"))
    assert report.rules() == {"candidate-failed"}
    assert "disturbed the harness in its first call" in report.prose


def test_the_candidate_shares_no_process_with_the_reference(gate: Gate) -> None:
    forward = "assert 'gaia_reference' not in sys.modules\nreturn x * 2"
    assert gate.judge(DOUBLE, candidate(forward, top="import sys")).is_sound
    patching = candidate("return x * 3", top="torch.Tensor.__mul__ = lambda x, _: x")
    assert gate.judge(DOUBLE, patching).rules() == {"wrong-result"}


@pytest.mark.parametrize(
    ("source", "mention"),
    [
        ("import no_such_module", "no_such_module"),
        (DOUBLE.replace("get_inputs", "inputs"), "defines no get_inputs"),
        (DOUBLE.replace("[torch.rand(rows, 64)]", "torch.rand(3)"), "not a list"),
        (reference("return self.l(x)", init="self.l = torch.nn.LazyLinear(8)"), "l.weight belongs"),
        (reference("return x @ x"), "Model.forward fails"),
        (reference("return object()"), "cannot be compared"),
        (reference("os._exit(7)"), "exited with status 7"),
        (reference(HANG), "did not finish"),
    ],
    ids=lambda value: "source" if len(value) > 30 else None,
)
def test_a_broken_reference_is_no_verdict(gate: Gate, source: str, mention: str) -> None:
    report = gate.judge(source, candidate("return x * 2"), timeout=3)
    assert (report["exit_code"], report["verdict"]) == (2, None)
    assert mention in report["error"]
    assert gate.judge(DOUBLE, candidate("return x + x")).is_sound


def test_an_edge_that_faults_the_device_is_skipped_in_new_processes(gate: Gate) -> None:
    faulting = """
        if x.max() < 0:
            Device.is_usable = lambda _: False
            raise RuntimeError("an illegal memory access")
        return x * 2"""
    problem = reference(faulting, top="from gaia_harness.common.device import Device")
    report = gate.judge(problem, candidate("return x + x"))
    assert report.is_sound, report
    assert "right on constant, tied; skipped negative, signed" in report.check("edges")["detail"]


def test_files_beside_a_reference_are_its_own_and_are_read_again(
    gate: Gate, tmp_path: Path
) -> None:
    problem = reference("return x * sizes.FACTOR", top="import sizes")
    (tmp_path / "triple.py").write_text(candidate("return x * 3"))

    def is_sound(folder: str, factor: str) -> bool:
        (tmp_path / folder).mkdir(exist_ok=True)
        (tmp_path / folder / "reference.py").write_text(problem)
        (tmp_path / folder / "sizes.py").write_text(f"FACTOR = {factor}")
        return gate.judge_files(tmp_path / folder / "reference.py", tmp_path / "triple.py").is_sound

    assert [is_sound("a", "3"), is_sound("b", "4"), is_sound("a", "3")] == [True, False, True]
    assert not is_sound("a", "5")


def test_constructor_arguments_may_be_of_the_references_own_types(gate: Gate) -> None:
    config = "class Config:\n    factor = 3"
    parts = {"init": "self.factor = given[0].factor"}
    problem = reference("return x * self.factor", top=config, **parts)
    problem = problem.replace("return []", "return [Config()]")
    assert gate.judge(problem, candidate("return self.factor * x", **parts)).is_sound


def test_one_gate_with_crlf_a_byte_order_mark_spaces_and_a_sibling(tmp_path: Path) -> None:
    folder = tmp_path / "my kernels"
    folder.mkdir()
    files = {
        "the reference.py": DOUBLE,
        "the candidate.py": candidate("return twice(x)", top="from helpers import twice"),
        "helpers.py": "def twice(x):\n    return x + x\n",
    }
    for name, text in files.items():
        (folder / name).write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    paths = (folder / "the reference.py", folder / "the candidate.py")
    done = run_gate("--json", "-", *paths, cwd=tmp_path)
    report = json.loads(done.stdout)
    assert (done.returncode, report["findings"]) == (3, [])
    assert [cause["id"] for cause in report["causes"]] == ["no-gpu"]
    assert sorted(path.name for path in folder.iterdir()) == sorted(files)


def test_a_python_without_pytorch_is_named(tmp_path: Path) -> None:
    (tmp_path / "problem.py").write_text(DOUBLE)
    (tmp_path / "torch.py").write_text("raise ImportError('not here')")
    done = run_gate("problem.py", "problem.py", cwd=tmp_path, PYTHONPATH=str(tmp_path))
    assert done.returncode == 2
    assert "cannot import PyTorch" in done.stderr
