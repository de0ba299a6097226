"""GPU MODE's tasks: their files, workloads and checkers."""

import shutil
from pathlib import Path

import pytest
from support import ROOT, Gate, Report, write_files

SAMPLE = ROOT / "samples/gate/task_row_scale"
TASK = """
files:
  - name: submission.py
    source: "@SUBMISSION@"
  - {name: utils.py, source: ../shared_tools.py}
  - {name: reference.py, source: reference.py}
tests:
  - {size: 300, seed: 5}

benchmarks:
  - {size: 512, seed: 6}
"""
REFERENCE = """
import torch
from utils import FACTOR

def generate_input(size, seed):
    return torch.randn(size, generator=torch.Generator().manual_seed(seed)), torch.empty(size)

def ref_kernel(data):
    x, out = data
    {body}

def check_implementation(data, output):
    is_close = torch.allclose(output.double(), ref_kernel(data).double(), rtol=0, atol=0.01)
    return {answer}
"""
SUBMISSION = """
import torch
from utils import FACTOR

def custom_kernel(data):
    x, out = data
    return {result}
"""
PAIR = "is_close, 'too far'"
SCALES = "out[...] = x * FACTOR; return out"


def judge(
    gate: Gate,
    folder: Path,
    result: str,
    body: str = SCALES,
    answer: str = PAIR,
    task: str = TASK,
    **options,
) -> Report:
    submission = SUBMISSION.format(result=result)
    files = {
        "shared_tools.py": "FACTOR = 3",
        "task/task.yml": task,
        "task/reference.py": REFERENCE.format(body=body, answer=answer),
        "tries/submission.py": submission,
        "tries/utils.py": "raise ImportError('the task has its own')",
    }
    write_files(folder, files)
    return gate.judge_files(folder / "task", folder / "tries/submission.py", **options)


def statuses(report: Report) -> dict[str, str]:
    return {row["name"]: row["status"] for row in report["workloads"]}


def test_every_workload_is_checked_in_one_process(gate: Gate, tmp_path: Path) -> None:
    report = judge(gate, tmp_path, "torch.mul(x, FACTOR, out=out)")
    assert report.is_sound, report.prose
    assert statuses(report) == {"test-0": "pass", "benchmark-0": "pass"}
    assert [row["description"] for row in report["workloads"]] == ["size=512", "size=300"]
    assert str(tmp_path / "shared_tools.py") in report["files"]


def test_a_candidate_meets_a_timed_size_first(gate: Gate, tmp_path: Path) -> None:
    fits_first = "x * FACTOR * (globals().setdefault('first', len(x)) == len(x))"
    assert statuses(judge(gate, tmp_path, fits_first)) == {"benchmark-0": "pass", "test-0": "fail"}


def test_seed_zero_is_the_tasks_own(gate: Gate, tmp_path: Path) -> None:
    own = "torch.randn(512, generator=torch.Generator().manual_seed(6)) * 3"
    report = judge(gate, tmp_path, own)
    assert "on input seed-1, in workload benchmark-0" in report["findings"][0]["message"]


def test_the_samples_are_judged_as_they_declare(gate: Gate) -> None:
    report = gate.judge_files(SAMPLE, SAMPLE / "adds_to_buffer.py")
    assert report.rules() == {"uninitialized-read"}
    report = gate.judge_files(SAMPLE / "task.yml", SAMPLE / "whole_tiles.py")
    assert list(statuses(report).values()) == ["pass", "pass", "pass", "fail"]
    assert "--workload test-1 --seed 0 --replay seed-0" in report.prose
    again = gate.judge_files(SAMPLE, SAMPLE / "whole_tiles.py", workload="test-1", replay="seed-0")
    assert again["findings"][0]["message"] == report["findings"][0]["message"]


def test_files_saved_on_windows_read_alike(gate: Gate, tmp_path: Path) -> None:
    task = Path(shutil.copytree(SAMPLE, tmp_path / "a task"))
    for file in task.glob("*.*"):
        file.write_bytes(b"\xef\xbb\xbf\r\n" + file.read_bytes().replace(b"\n", b"\r\n\r\n"))
    report = gate.judge_files(task, task / "whole_tiles.py", workload="columns=128")
    assert report.is_sound, report
    assert statuses(report) == {"test-0": "pass"}
    assert "picks 1 of the problem's 4 workloads" in report.prose


@pytest.mark.parametrize("answer", [PAIR, "'' if is_close else 'too far'"], ids=["pair", "text"])
def test_the_checker_decides(gate: Gate, tmp_path: Path, answer: str) -> None:
    near = judge(gate, tmp_path, "x * 3.001", answer=answer, workload="test")
    assert near.is_sound, near.prose
    assert "--tolerance derived would have failed it" in near.prose
    # The reference writes its buffer within the checker, where the candidate's values must not be.
    far = judge(gate, tmp_path, "torch.mul(x, 3.1, out=out)", answer=answer)
    assert far.rules() == {"wrong-result"}
    assert "It says: too far." in far.prose


def test_a_checkers_full_stop_is_not_doubled(gate: Gate, tmp_path: Path) -> None:
    assert "It says: too far. " in judge(gate, tmp_path, "x", answer="is_close, 'too far.'").prose


def test_a_second_submission_finds_its_task_prepared(gate: Gate, tmp_path: Path) -> None:
    """Though the reference sets flags and a variable in each call, as most tasks' do."""
    log = tmp_path / "log"
    body = f"""import os, sys
    workspace = os.environ.get("CUBLAS_WORKSPACE_CONFIG", "")
    had_inductor = "torch._inductor" in sys.modules
    torch.use_deterministic_algorithms(True)
    assert torch.are_deterministic_algorithms_enabled()
    assert had_inductor == ("torch._inductor" in sys.modules)
    torch.use_deterministic_algorithms(False)
    os.environ["CUBLAS_WORKSPACE_CONFIG"] = workspace
    with open({str(log)!r}, "a") as log:
        print(os.getpid(), "usual" if x.any() else "zero", file=log)
    return x * 3"""
    assert judge(gate, tmp_path, "x * 3", body=body, workload="test").is_sound
    first = log.read_text().splitlines()
    log.unlink()
    again = gate.judge_files(tmp_path / "task", tmp_path / "tries/submission.py", workload="test")
    assert again.is_sound
    second = log.read_text().splitlines()
    assert set(second) == set(first), "the judge was replaced"
    # On an edge it runs for the expected values, and the first time within the checker too.
    assert [sum("zero" in line for line in lines) for lines in (first, second)] == [2, 1]


def test_derived_bounds_can_be_asked_for(gate: Gate, tmp_path: Path) -> None:
    assert judge(gate, tmp_path, "x * 3.001", tolerance="derived").rules() == {"wrong-result"}
    exact = judge(gate, tmp_path, "x + x + x", workload="test")
    assert exact.is_sound and "would have failed" not in exact.prose


def test_the_checker_runs_on_edges_too(gate: Gate, tmp_path: Path) -> None:
    report = judge(gate, tmp_path, "x.clamp(-9, 9) * 3")
    assert "on input signed" in report["findings"][0]["message"]
    assert "check_implementation says: too far" in report.prose


def test_the_checker_may_accept_another_type_or_another_answer(gate: Gate, tmp_path: Path) -> None:
    assert judge(gate, tmp_path, "x * 3", body="return x.double() * 3", workload="test").is_sound
    either_sign = "bool((output.abs() == ref_kernel(data).abs()).all()), ''"
    assert judge(gate, tmp_path, "x * -3", answer=either_sign, workload="test").is_sound


def test_an_edge_that_the_checker_refuses_is_never_tried(gate: Gate, tmp_path: Path) -> None:
    needs_values = "is_close and bool(data[0].any()), ''"
    report = judge(
        gate, tmp_path, "x * 3 if x.any() else 1 / 0", answer=needs_values, workload="test"
    )
    assert report.is_sound, report.prose
    assert "skipped zero: the problem's checker refuses" in report.check("edges")["detail"]


def test_a_checker_that_accepts_anything_gives_no_pass(gate: Gate, tmp_path: Path) -> None:
    report = judge(gate, tmp_path, "x", answer="True, ''", workload="benchmark", edges="off")
    assert "weak-reference" in report.causes


def test_what_every_workload_shows_is_reported_once(gate: Gate, tmp_path: Path) -> None:
    varies = "x * 3 + int.from_bytes(__import__('os').urandom(3), 'big') * 1e-10"
    report = judge(gate, tmp_path, varies, edges="off")
    assert [(f["rule"], f["count"]) for f in report["findings"]] == [("nondeterministic", 2)]


def test_a_failure_names_its_workload(gate: Gate, tmp_path: Path) -> None:
    report = judge(gate, tmp_path, "x.view(3, -1).flatten() * 3", edges="off")
    assert report.rules() == {"candidate-failed"}
    assert "in workload benchmark-0 (size=512)" in report["findings"][0]["message"]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"task": TASK + "multi_gpu: true"}, "needs several GPUs"),
        ({"task": TASK + "lang: cu"}, "its language is `cu`"),
        ({"task": TASK + "\t: ["}, "is not valid YAML"),
        ({"task": "- a list"}, "must be a mapping"),
        ({"task": TASK.replace("source: reference", "source: gone")}, "gone.py, which does not"),
        ({"task": TASK.replace("seed: 5", "seed: five")}, "`tests[0]`: `seed` must be a whole"),
        ({"task": TASK.partition("tests:")[0]}, "neither `tests` nor `benchmarks`"),
        ({"answer": "False, 'never'"}, "refuses the reference's own result"),
        ({"workload": "size=7"}, "matches none of test-0 (size=300), benchmark-0 (size=512)"),
        ({"dynamic": "size=1:9"}, "--dynamic does not apply"),
    ],
)
def test_a_task_that_cannot_be_judged_rejects_nothing(
    gate: Gate, tmp_path: Path, changes, words: str
) -> None:
    report = judge(gate, tmp_path, "x * 3", **changes)
    assert (report["exit_code"], report["verdict"]) == (2, None)
    assert words in report["error"]
