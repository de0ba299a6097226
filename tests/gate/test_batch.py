"""Manifests, builds that hold nothing up, and resuming after a kill."""

import json
import subprocess
import time
from pathlib import Path

from support import COMMAND, ENVIRONMENT, candidate, reference, run_gate


def write_manifest(folder: Path, candidates: dict[str, str], top: str = "") -> None:
    (folder / "problem.py").write_text(reference("return x * 2", top=top))
    lines = []
    for name, source in candidates.items():
        (folder / f"{name}.py").write_text(source)
        lines.append(json.dumps({"id": name, "reference": "problem.py", "candidate": f"{name}.py"}))
    (folder / "manifest.jsonl").write_text("\r\n\r\n".join(["", *lines, "  "]))


def waits_for(path: Path) -> str:
    return f"import time\nwhile not os.path.exists({str(path)!r}):\n    time.sleep(0.05)"


def read_results(path: Path) -> list[dict[str, object]]:
    text = path.read_text() if path.exists() else ""
    return [json.loads(line) for line in text.splitlines(keepends=True) if line.endswith("\n")]


def test_a_batch_gives_a_line_each_and_keeps_its_reference_warm(tmp_path: Path) -> None:
    candidates = {"right": candidate("return x + x"), "wrong": candidate("return x"), "empty": ""}
    log = f"print(os.getpid(), file=open({str(tmp_path / 'imports')!r}, 'a'), flush=True)"
    write_manifest(tmp_path, candidates, top=log)
    done = run_gate("--batch", "manifest.jsonl", cwd=tmp_path)
    codes = {line["id"]: line["exit_code"] for line in map(json.loads, done.stdout.splitlines())}
    assert (done.returncode, codes) == (1, {"right": 3, "wrong": 1, "empty": 1})
    # Once by the judge, and once by each baseline worker.
    importers = (tmp_path / "imports").read_text().split()
    assert len(importers) == len(set(importers))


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


def test_each_slot_has_a_judge_of_its_own(tmp_path: Path) -> None:
    # Each can finish only while the other is being judged too.
    def meets(own: str, other: str) -> str:
        arrive = f"open({str(tmp_path / own)!r}, 'w').close()"
        return candidate(f"{arrive}\n{waits_for(tmp_path / other)}\nreturn x + x")

    write_manifest(tmp_path, {"a": meets("here", "there"), "b": meets("there", "here")})
    done = run_gate("--batch", "manifest.jsonl", "--gpus", "0,1", cwd=tmp_path)
    assert [json.loads(line)["findings"] for line in done.stdout.splitlines()] == [[], []]
