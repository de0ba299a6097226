"""Manifests, builds that hold nothing up, and resuming after a kill."""

import json
import subprocess
import time
from pathlib import Path
from typing import Any, NamedTuple

import pytest
from support import COMMAND, ENVIRONMENT, candidate, reference, run_gate, waits_for


class FinishedBatch(NamedTuple):
    exit_code: int
    lines: list[dict[str, Any]]
    importers: list[str]  # the process of each import of the reference


def write_manifest(folder: Path, candidates: dict[str, str], top: str = "") -> None:
    (folder / "problem.py").write_text(reference("return x * 2", top=top))
    lines = []
    for name, source in candidates.items():
        (folder / f"{name}.py").write_text(source)
        lines.append(json.dumps({"id": name, "reference": "problem.py", "candidate": f"{name}.py"}))
    (folder / "manifest.jsonl").write_text("\r\n\r\n".join(["", *lines, "  "]))


def read_results(path: Path) -> list[dict[str, object]]:
    text = path.read_text() if path.exists() else ""
    return [json.loads(line) for line in text.splitlines(keepends=True) if line.endswith("\n")]


@pytest.fixture(scope="module")
def batch_on_two_gpus(tmp_path_factory: pytest.TempPathFactory) -> FinishedBatch:
    folder = tmp_path_factory.mktemp("batch")

    # Each of two such candidates can finish only while the other is being judged too.
    def meets(own: str, other: str) -> str:
        arrive = f"open({str(folder / own)!r}, 'w').close()"
        return candidate(f"{arrive}\n{waits_for(folder / other)}\nreturn x + x")

    candidates = {"a": meets("here", "there"), "b": meets("there", "here")}
    candidates |= {"wrong": candidate("return x"), "empty": ""}
    log = f"print(os.getpid(), file=open({str(folder / 'imports')!r}, 'a'), flush=True)"
    write_manifest(folder, candidates, top=log)
    done = run_gate("--batch", "manifest.jsonl", "--gpus", "0,1", "--no-confine", cwd=folder)
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    return FinishedBatch(done.returncode, lines, (folder / "imports").read_text().split())


def test_a_batch_gives_a_line_each(batch_on_two_gpus: FinishedBatch) -> None:
    codes = sorted((line["id"], line["exit_code"]) for line in batch_on_two_gpus.lines)
    assert codes == [("a", 3), ("b", 3), ("empty", 1), ("wrong", 1)]
    assert batch_on_two_gpus.exit_code == 1


def test_each_gpu_has_a_judge_of_its_own(batch_on_two_gpus: FinishedBatch) -> None:
    findings = {line["id"]: line["findings"] for line in batch_on_two_gpus.lines}
    assert findings["a"] == findings["b"] == []


def test_the_report_says_that_confinement_was_off(batch_on_two_gpus: FinishedBatch) -> None:
    said = {line["settings"]["confinement"] for line in batch_on_two_gpus.lines}
    assert said == {"none (--no-confine)"}


def test_a_judge_keeps_its_reference_warm(batch_on_two_gpus: FinishedBatch) -> None:
    # Once by each judge, and once by each baseline worker.
    assert len(batch_on_two_gpus.importers) == len(set(batch_on_two_gpus.importers))


def test_a_slow_build_holds_nothing_up_and_a_killed_batch_resumes(tmp_path: Path) -> None:
    slow = candidate("return x + x", top=waits_for(tmp_path / "built"))
    write_manifest(tmp_path, {"slow": slow, "quick": candidate("return 2 * x")})
    arguments = ["--batch", "manifest.jsonl", "--json", "results.jsonl"]
    results = tmp_path / "results.jsonl"
    with subprocess.Popen([*COMMAND, *arguments], cwd=tmp_path, env=ENVIRONMENT) as batch:
        while not read_results(results) and batch.poll() is None:
            time.sleep(0.05)
        batch.kill()
    assert [line["id"] for line in read_results(results)] == ["quick"]

    (tmp_path / "built").touch()
    assert run_gate(*arguments, cwd=tmp_path).returncode == 3
    assert [line["id"] for line in read_results(results)] == ["quick", "slow"]
