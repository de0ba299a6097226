"""Holds `gate`'s speed-ups to plain event timing: alone, eight at once, and beside other work.

usage: python3 bench/gate_speedup [--tool PATH]    on an idle GPU. Exits 1 if a row misses.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
PROBLEMS = ("softmax", "swish", "matmul")
TOLERANCE, EQUAL_TOLERANCE = 0.10, 0.05
NEIGHBOUR = """
import torch
a = torch.randn(4096, 4096, device="cuda")
(a @ a).sum().item()
print(flush=True)
while True:
    (a @ a).sum().item()
"""

Report = dict[str, Any]
PlainTimes = dict[str, dict[str, float]]


@dataclass(frozen=True)
class Case:
    problem: str
    candidate: str  # "eager" is the reference's own code
    baseline: str

    @property
    def reference_file(self) -> Path:
        return HERE / "problems" / self.problem / "reference.py"

    @property
    def candidate_file(self) -> Path:
        name = "reference" if self.candidate == "eager" else self.candidate
        return self.reference_file.with_stem(name)

    @property
    def options(self) -> dict[str, str]:
        entry = "Model" if self.candidate == "eager" else "ModelNew"
        return {"baseline": self.baseline, "entry": entry}


def run_batch(tool: str, cases: list[Case]) -> list[Report]:
    lines = (
        {
            "id": number,
            "reference": str(case.reference_file),
            "candidate": str(case.candidate_file),
            "options": case.options,
        }
        for number, case in enumerate(cases)
    )
    ended = subprocess.run(
        [tool, "gate", "--python", sys.executable, "--batch", "-", "--jobs", "1"],
        input="".join(json.dumps(line) + "\n" for line in lines),
        stdout=subprocess.PIPE,
        text=True,
    )
    return sorted(map(json.loads, ended.stdout.splitlines()), key=lambda report: report["id"])


def run_command(tool: str, case: Case) -> Report:
    options = [f"--{name}={value}" for name, value in case.options.items()]
    command = [tool, "gate", "--python", sys.executable, "--json", "-", *options]
    with tempfile.TemporaryDirectory() as folder:
        files = [str(case.reference_file), str(case.candidate_file)]
        ended = subprocess.run(command + files, capture_output=True, text=True, cwd=folder)
    return json.loads(ended.stdout) if ended.stdout else {"error": ended.stderr}


def outcome(report: Report) -> str:
    reasons = [*report.get("findings", []), *report.get("causes", [])]
    messages = "; ".join(reason["message"] for reason in reasons)
    return str(report.get("error") or f"{report['verdict']}: {messages}")


def show(title: str, cases: list[Case], reports: list[Report], plain: PlainTimes) -> bool:
    print(f"\n{title}\n{'':32}{'gate':>21}{'plain events':>24}{'off by':>8}{'latency':>9}")
    all_hold = True
    for case, report in zip(cases, reports, strict=True):
        name = f"{case.problem} {case.candidate} / {case.baseline}"
        if not report.get("speedup"):
            print(f"{name:32}MISS {outcome(report)}")
            all_hold = False
            continue
        times = plain[case.problem]
        wanted = times[case.baseline] / times[case.candidate]
        error = report["speedup"] / wanted - 1
        holds = abs(error) <= (EQUAL_TOLERANCE if case.candidate == case.baseline else TOLERANCE)
        all_hold &= holds
        print(
            f"{name:32}{report['candidate_us']:10.1f} µs {report['speedup']:6.3f}×"
            f"{times[case.candidate]:13.1f} µs {wanted:6.3f}×{error:+8.1%}"
            f"{report['latency_speedup']:8.2f}×{'' if holds else '  MISS'}"
        )
    return all_hold


def refuses_beside_other_work(tool: str, case: Case) -> bool:
    with subprocess.Popen([sys.executable, "-c", NEIGHBOUR], stdout=subprocess.PIPE) as neighbour:
        try:
            assert neighbour.stdout and neighbour.stdout.readline(), "the neighbour did not start"
            report = run_command(tool, case)
        finally:
            neighbour.kill()
    holds = report.get("retryable") is True and report["speedup"] is None
    print(f"\nBeside a loop of matrix products\n{'' if holds else 'MISS '}{outcome(report)}")
    return holds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tool", default=HERE.parents[1] / "build/bin/gaia-trace", type=Path)
    tool = str(parser.parse_args().tool.resolve())
    folders = [HERE / "problems" / problem for problem in PROBLEMS]
    plain = json.loads(
        subprocess.check_output([sys.executable, HERE / "plain_timing.py", *folders])
    )
    pairs = [(c, b) for c in ("in_triton", "in_pytorch") for b in ("inductor", "eager")]
    cases = [Case(p, *pair) for p in PROBLEMS for pair in [*pairs, ("eager", "eager")]]
    held = [show("One at a time", cases, run_batch(tool, cases), plain)]
    eight = cases[::2]
    with ThreadPoolExecutor(len(eight)) as pool:
        reports = list(pool.map(lambda case: run_command(tool, case), eight))
    held.append(show("Eight commands at once", eight, reports, plain))
    held.append(refuses_beside_other_work(tool, cases[1]))
    return 0 if all(held) else 1


if __name__ == "__main__":
    sys.exit(main())
