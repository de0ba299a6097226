"""What a batch of many candidates needs: a server that is kept busy, a backlog, and progress."""

import fcntl
import json
import os
import pty
import re
import subprocess
import sys
from pathlib import Path

import pytest
from scripted_server import REJECTS, wait_until, write_interpreter
from support import ENVIRONMENT, ON_CPU, write_files


@pytest.fixture
def start(tmp_path):
    (tmp_path / "tmp").mkdir()
    python = write_interpreter(tmp_path / "python")

    def start_batch(*options, stderr=None, **variables):
        return subprocess.Popen(
            [*ON_CPU, "--python", python, "--batch", "-", *options],
            cwd=tmp_path,
            env=ENVIRONMENT | {"TMPDIR": str(tmp_path / "tmp")} | variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
            text=True,
        )

    return start_batch


def line(name, script, reference=""):
    return json.dumps({"id": name, "reference": {"text": reference}, "candidate": {"text": script}})


def results_of(batch, *lines):
    output = batch.communicate("\n".join(lines), timeout=60)[0]
    return {each["id"]: each for each in map(json.loads, output.splitlines())}


def test_summaries_hold_every_id_and_resumed_ones_too(start, tmp_path):
    options = ["--json", "r.jsonl", "--sarif", "r.sarif", "--markdown", "r.md"]
    results_of(start(*options), line("early", REJECTS))
    results_of(start(*options), line("early", REJECTS), line("late", ""), '{"id": "faulty"}')
    assert len((tmp_path / "r.jsonl").read_text().splitlines()) == 3
    assert all(name in (tmp_path / "r.md").read_text() for name in ("early", "late", "faulty"))
    (run,) = json.loads((tmp_path / "r.sarif").read_text())["runs"]
    assert {"wrong-result", "inconclusive-no-gpu"} <= {each["ruleId"] for each in run["results"]}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--json", "r", "--sarif", "r"], "would overwrite"),
        (["--markdown", "python"], "would overwrite"),
        (["--sarif", "-"], "go to stdout"),
        (["--jobs", "0"], "--jobs"),
    ],
)
def test_faulty_options_of_a_batch_are_refused(start, options, words):
    batch = start(*options, stderr=subprocess.PIPE)
    assert words in batch.communicate("", timeout=60)[1] and batch.returncode == 2


def test_the_server_holds_as_many_jobs_as_it_asks_for(start, tmp_path):
    full = f"Path({str(tmp_path / 'full')!r})"
    script = f"""result["notes"] = [str(len(held))]
if len(held) == 7: {full}.touch()
wait_until({full}.exists)"""
    results = results_of(start(CAPACITY="7"), *(line(n, script) for n in range(30)))
    assert max(int(each["notes"][0]) for each in results.values()) == 7
    assert [each["gpu"] for each in results.values()] == ["GPU-scripted"] * 30


def test_a_result_that_is_being_saved_holds_up_no_job_and_outlasts_the_server(start, tmp_path):
    write_files(tmp_path, {"traces/slow.gaiatrace": ""})
    with (tmp_path / "traces/slow.gaiatrace").open("w") as trace:
        fcntl.lockf(trace, fcntl.LOCK_EX)
        batch = start("-o", "traces", CAPACITY="1")
        marks = f"Path({str(tmp_path / 'started')!r}).touch()\nos._exit(1)"
        print(line("slow", ""), line("next", marks), sep="\n", file=batch.stdin, flush=True)
        wait_until((tmp_path / "started").exists)
        assert (tmp_path / "traces/slow.gaiatrace").stat().st_size == 0
    assert {name: each["exit_code"] for name, each in results_of(batch).items()} == {"slow": 3}
    assert batch.returncode == 2


def test_jobs_that_wait_on_disk_keep_their_files_and_their_order(start, tmp_path):
    count, shared = 80, "# shared\n" * 10_000
    write_files(tmp_path, {"ref.py": "import sizes", "sizes.py": shared})
    batch = start("--acknowledge", CAPACITY="1")
    for number in range(count):
        script = f"""wait_until(Path({str(tmp_path / "go")!r}).exists)
result["notes"] = ["{number}", str(job["options"]["seed"])]"""
        (tmp_path / "cand.py").write_text(script)
        entry = {"reference": "ref.py", "candidate": "cand.py", "options": {"seed": number}}
        print(json.dumps({"id": number, **entry}), file=batch.stdin, flush=True)
        assert json.loads(batch.stdout.readline())["taken"]
    copies = [path for path in (tmp_path / "tmp").glob("*/*") if path.stat().st_size == len(shared)]
    assert len(copies) == 1
    write_files(tmp_path, {"sizes.py": "spoilt", "cand.py": "spoilt", "go": ""})

    results = results_of(batch)
    assert [each["notes"] for each in results.values()] == [[str(n)] * 2 for n in range(count)]
    assert len({each["files"][str(tmp_path / "sizes.py")] for each in results.values()}) == 1
    assert not list((tmp_path / "tmp").iterdir())


def test_a_text_is_resumed_until_it_changes(start, tmp_path):
    for script, lines in (("a = 1", 1), ("a = 1", 1), ("a = 2", 2)):
        results_of(start("--json", "results.jsonl"), line("a", script))
        assert len((tmp_path / "results.jsonl").read_text().splitlines()) == lines


def test_a_faulty_text_gets_an_error_of_its_own(start):
    faults = {
        "it needs a `candidate`": [{"name": "k.py"}, {"text": 1}, {"text": "", "nmae": "k.py"}],
        "is no name for a file": [{"text": "", "name": n} for n in ("../k.py", "..", "", "k\0")],
    }
    cases = [(message, given) for message, candidates in faults.items() for given in candidates]
    entries = [{"reference": {"text": ""}, "candidate": given} for _, given in cases]
    results = results_of(start(), *(json.dumps({"id": n, **e}) for n, e in enumerate(entries)))
    for number, (message, _) in enumerate(cases):
        assert message in results[number]["error"]


def test_a_terminal_shows_progress_the_rate_and_the_verdicts(start, tmp_path):
    screen, terminal = pty.openpty()
    batch = start(stderr=terminal, TERM="xterm")
    os.close(terminal)
    last = f"wait_until(Path({str(tmp_path / 'seen')!r}).exists)"
    lines = [line(1, ""), line(2, REJECTS), line(3, REJECTS), "nonsense", line(5, last)]
    print(*lines, sep="\n", file=batch.stdin, flush=True)
    shown = b""
    while not re.search(rb"\x1b\[K4/5 at [\d.]+/s: 2 reject, 1 inconclusive, 1 error", shown):
        shown += os.read(screen, 4096)
    (tmp_path / "seen").touch()
    assert len(results_of(batch)) == 5
    shown += os.read(screen, 4096)
    assert shown.endswith(b"\r\x1b[K") and b"\n" not in shown
    os.close(screen)


def test_a_pipe_gets_no_progress(start):
    assert start(stderr=subprocess.PIPE).communicate(line(1, ""), timeout=60)[1] == ""


def test_a_batch_ends_when_nobody_reads_its_results(start):
    with start("--acknowledge", stderr=subprocess.PIPE) as batch:
        print(line(1, "wait_until(lambda: False, 600)"), file=batch.stdin, flush=True)
        batch.stdout.readline()
        batch.stdout.close()
        assert batch.wait(60) == 2
        assert "cannot write the results: Broken pipe" in batch.stderr.read()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["r.py", "c.py"], "--ray needs --batch"),
        (["--batch", "-", "--gpus", "0"], "takes no --gpus"),
        (["--batch", "-", "--python", "./bare"], "--ray needs Ray, and"),
    ],
)
def test_wrong_usage_of_ray_is_named(tmp_path: Path, words, message):
    (tmp_path / "bare").write_text(f'#!/bin/sh\nexec {sys.executable} -S -E "$@"\n')
    (tmp_path / "bare").chmod(0o755)
    command = [*ON_CPU, "--ray", "local", *words]
    done = subprocess.run(command, cwd=tmp_path, input=line(1, ""), capture_output=True, text=True)
    assert done.returncode == 2 and message in done.stderr
