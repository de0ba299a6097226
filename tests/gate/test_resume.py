"""Results files: what a second run takes over from one, and what it never does to one."""

import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import ENVIRONMENT, ROOT, TOOL, write_files

LINE = json.dumps({"id": "a", "reference": "ref.py", "candidate": "tries/cand.py"})
HAS_SHIM = any(Path(TOOL).parents[1].glob("lib*/gaia-trace/*-shim.so"))


class Batch:
    def __init__(self, folder: Path) -> None:
        self.folder, self.results = folder, folder / "results.jsonl"
        server = shlex.join([sys.executable, str(Path(__file__).with_name("canned_server.py"))])
        harness = shlex.quote(str(ROOT / "harness"))
        files = {
            "python": f'#!/bin/sh\nPYTHONPATH={harness}:$PACKAGES exec {server} "$2"\n',
            "manifest.jsonl": LINE,
            "ref.py": "import sizes",
            "sizes.py": "",
            "tries/cand.py": "load(sources=[here / 'k.cu'])",
            "tries/k.cu": '#include "k.cuh"',
            "tries/k.cuh": "",
            "known.txt": "wrong-result:*.py",
            "unforeseen": "",
        }
        write_files(folder, files)
        (folder / "python").chmod(0o755)
        self.command = [TOOL, "gate", "--python", "./python", "--json", "results.jsonl"]
        self.command += ["--suppressions", "known.txt"]

    def run(
        self, *arguments: str, device: str = "cpu", **variables: str
    ) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [*self.command, "--device", device, *(arguments or ("--batch", "manifest.jsonl"))],
            cwd=self.folder,
            env=ENVIRONMENT | {"READS": str(self.folder / "unforeseen")} | variables,
            capture_output=True,
            text=True,
        )

    def judges(self, **variables: str) -> bool:
        """Whether a run adds a line."""
        before = self.results.read_text() if self.results.exists() else ""
        done = self.run(**variables)
        assert done.returncode == 3, done.stderr + self.results.read_text()
        return self.results.read_text() != before


@pytest.fixture
def batch(tmp_path: Path) -> Batch:
    return Batch(tmp_path)


def test_a_verdict_is_kept_until_a_file_that_it_rests_on_changes(batch: Batch) -> None:
    assert batch.judges()
    write_files(batch.folder, {"tries/another.py": "", "sizes.py": ""})
    assert not batch.judges()
    for name in ("sizes.py", "tries/k.cuh", "unforeseen", "known.txt"):
        write_files(batch.folder, {name: "wrong-result:other"})
        assert batch.judges(), name


def test_another_interpreter_or_tool_judges_again(batch: Batch) -> None:
    assert batch.judges()
    (batch.folder / "packages/torch-9.0.dist-info").mkdir(parents=True)
    assert batch.judges(PACKAGES="packages")
    tool = batch.folder / "bin/gaia-trace"
    tool.parent.mkdir()
    (batch.folder / "lib").symlink_to(Path(TOOL).parents[1] / "lib")
    batch.command[0] = shutil.copy(TOOL, str(tool))
    with tool.open("ab") as file:
        file.write(b"\0")
    assert batch.judges(PACKAGES="packages")


@pytest.mark.skipif(not HAS_SHIM, reason="--device cuda needs the shim")
def test_another_gpu_judges_again(batch: Batch) -> None:
    judged = [batch.judges(device="cuda", GPU=gpu) for gpu in ("H100", "H100", "H200")]
    assert judged == [True, False, True]


def test_a_missing_tool_settles_nothing(batch: Batch) -> None:
    assert batch.judges(CAUSE="missing-tool")
    assert batch.judges()


def test_a_whole_last_line_is_kept_and_a_torn_one_is_dropped(batch: Batch) -> None:
    assert batch.judges()
    whole = batch.results.read_text()
    for damaged in (whole.rstrip(), whole + whole[:50]):
        batch.results.write_text(damaged)
        batch.run()
        assert batch.results.read_text() == whole


def test_results_of_the_first_release_are_added_to(batch: Batch) -> None:
    released = (ROOT / "tests/formats/results-1.jsonl").read_text()
    batch.results.write_text(released)
    assert batch.judges()
    text = batch.results.read_text()
    assert text.startswith(released)
    assert json.loads(text.removeprefix(released))["id"] == "a"
    assert not batch.judges()


@pytest.mark.parametrize(
    "text",
    [LINE, '{"id":1,"exit_code":0}\r{"id":2,"exit_code":0}\r', '{"id":1,"exit_code":0}{"id":2,"e'],
    ids=["a manifest", "bare CR", "run together"],
)
def test_another_kind_of_file_is_left_as_it_is(batch: Batch, text: str) -> None:
    batch.results.write_text(text)
    assert "something other than a batch's results, in line 1" in batch.run().stderr
    assert batch.results.read_bytes() == text.encode()


def test_nothing_else_may_write_to_a_batchs_results(batch: Batch) -> None:
    command = [*batch.command, "--device", "cpu", "--batch", "-", "--acknowledge"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=batch.folder, text=True, **pipes) as first:
        print(LINE, file=first.stdin, flush=True)
        assert json.loads(first.stdout.readline()) == {"id": "a", "taken": True}
        second = batch.run()
    assert (first.returncode, second.returncode) == (3, 2)
    assert "another batch is writing to results.jsonl" in second.stderr
    assert "would overwrite the batch's results" in batch.run("ref.py", "tries/cand.py").stderr
    assert len(batch.results.read_text().splitlines()) == 1
