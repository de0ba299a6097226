"""A KernelBench run folder as a batch, and SOL-ExecBench's lines of results."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from support import ENVIRONMENT, ON_CPU, ROOT, candidate, reference, run_gate, write_files

PROBLEMS = {
    f"bench/KernelBench/level{level}/{name}.py": reference("return x * 2")
    for level, name in (
        (1, "1_Twice"),
        (1, "2_Twice"),
        (1, "10_Untried"),
        (1, "11_Untried"),
        (2, "1_Twice"),
    )
}
RUN = {
    "run/level_1_problem_1_sample_0_kernel.py": candidate("return x + x"),
    "run/level_1_problem_1_sample_1_kernel.py": candidate("return x * 3"),
    "run/level_1_problem_2_sample_0_kernel.py": "def broken(",
    "run/level_2_problem_1_sample_0_kernel.py": candidate("return x"),
    "run/generation_config.yaml": "",
}


def run_canned(folder: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    server = shlex.join([sys.executable, str(ROOT / "tests/gate/canned_server.py")])
    python = folder / "python"
    python.write_text(
        f'#!/bin/sh\nPYTHONPATH={shlex.quote(str(ROOT / "harness"))} exec {server} "$2"\n'
    )
    python.chmod(0o755)
    command = [*ON_CPU, "--python", str(python), *arguments]
    return subprocess.run(command, cwd=folder, env=ENVIRONMENT, capture_output=True, text=True)


def rows_of(table: str) -> list[list[str]]:
    return [line.split() for line in table.partition("\n\n")[0].splitlines()]


def test_a_run_folder_ends_with_a_table(tmp_path: Path) -> None:
    write_files(tmp_path, PROBLEMS | RUN)
    done = run_gate("bench", "run", "--edges", "off", cwd=tmp_path)
    verdicts = {line["id"]: line["verdict"] for line in map(json.loads, done.stdout.splitlines())}
    assert (done.returncode, len(verdicts)) == (1, 4)
    assert verdicts["level_1_problem_1_sample_0"] == "inconclusive"
    assert [row[:6] for row in rows_of(done.stderr)] == [
        ["level", "problems", "candidates", "built", "right", "passed"],
        ["1", "4", "3", "2", "1", "0"],
        ["2", "1", "1", "1", "0", "0"],
        ["all", "5", "4", "3", "1", "0"],
    ]
    assert done.stderr.endswith("no pass: wrong-result 2, candidate-failed 1, no-gpu 1\n")


def test_fast_p_counts_each_problem_once_and_earlier_results_too(tmp_path: Path) -> None:
    write_files(
        tmp_path, PROBLEMS | {name: text for name, text in RUN.items() if "level_2" not in name}
    )
    command = ("bench/KernelBench/level1/", "run", "--json", "results.jsonl")
    run_canned(tmp_path, *command)
    results = tmp_path / "results.jsonl"
    lines = sorted(map(json.loads, results.read_text().splitlines()), key=lambda line: line["id"])
    for line, speedup in zip(lines, (1.7, 1.2, 1.0), strict=True):
        line.update(verdict="pass", exit_code=0, causes=[], speedup=speedup)
    results.write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    done = run_canned(tmp_path, *command)
    figures = dict(zip(*rows_of(done.stderr), strict=True))
    shares = [figures[f"fast_{p}"] for p in (0, 1, 1.5, 2)]
    assert (done.returncode, figures["passed"], shares) == (
        0,
        "3",
        ["50.0%", "25.0%", "25.0%", "0.0%"],
    )


@pytest.mark.parametrize(
    ("stray", "arguments", "words"),
    [
        ("level_1_problem_3_sample_0_kernel.py", ["bench", "run"], "has no problem 3_NAME.py"),
        ("level_3_problem_1_sample_0_kernel.py", ["bench", "run"], "has no folder level3"),
        ("notes", ["bench", "bench"], "holds no level_L_problem_P_sample_S_kernel.py"),
        ("notes", ["bench", "run", "--sol-results", "run/notes"], "holds something other than"),
        ("notes", ["bench", "run", "--sol-results", "a", "--json", "./a"], "a file of its own"),
    ],
)
def test_a_faulty_command_judges_nothing(
    tmp_path: Path, stray: str, arguments: list[str], words: str
) -> None:
    write_files(tmp_path, PROBLEMS | RUN | {f"run/{stray}": "kept\n"})
    done = run_canned(tmp_path, *arguments)
    assert (done.returncode, done.stdout, (tmp_path / "run" / stray).read_text()) == (
        2,
        "",
        "kept\n",
    )
    assert words in done.stderr


def test_sol_lines_give_each_workloads_status(tmp_path: Path) -> None:
    bodies = {
        "COMPILE_ERROR": "return (",
        "RUNTIME_ERROR": "return 1 / 0",
        "INCORRECT_SHAPE": "return gate[0]",
        "INCORRECT_DTYPE": "return gate.float()",
        "INCORRECT_NUMERICAL": "return gate * up",
    }
    problem = ROOT / "samples/gate/definition_swiglu"
    entries = [
        {"id": name, "reference": str(problem), "candidate": f"{name}.py"} for name in bodies
    ]
    write_files(
        tmp_path, {f"{name}.py": f"def run(gate, up): {body}" for name, body in bodies.items()}
    )
    write_files(tmp_path, {"manifest": "\n".join(map(json.dumps, entries))})
    run_gate("--batch", "manifest", "--sol-results", "lines.jsonl", cwd=tmp_path)
    lines = [json.loads(line) for line in (tmp_path / "lines.jsonl").read_text().splitlines()]
    found = {(line["solution"], line["workload"]["uuid"]): line["evaluation"] for line in lines}
    assert {line["definition"] for line in lines} == {"swiglu"}
    for status in bodies:
        assert found[status, "decode"]["status"] == status
        assert (found[status, "prefill"] is None) == (status != "COMPILE_ERROR")
    assert found["INCORRECT_NUMERICAL", "decode"]["correctness"]["max_absolute_error"] > 1
