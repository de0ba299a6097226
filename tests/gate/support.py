"""Writes small problems and candidates, and judges them with the real tool on the CPU."""

import itertools
import json
import os
import shlex
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
TOOL = os.path.abspath(os.environ.get("GAIA_TRACE_TOOL", ROOT / "build/bin/gaia-trace"))
ON_CPU = [TOOL, "gate", "--device", "cpu"]
COMMAND = [*ON_CPU, "--python", sys.executable]
ENVIRONMENT = {**os.environ, "OMP_NUM_THREADS": "1"}


def _indented(code: str) -> str:
    return textwrap.indent(textwrap.dedent(code).strip(), " " * 8)


def model(name: str, forward: str, init: str = "", arguments: str = "x", top: str = "") -> str:
    return f"""import os
import torch
import torch.nn as nn
import torch.nn.functional as F
{textwrap.dedent(top)}

class {name}(nn.Module):
    def __init__(self, *given):
        super().__init__()
{_indented(init)}

    def forward(self, {arguments}):
{_indented(forward)}
"""


def candidate(forward: str, **parts: str) -> str:
    return model("ModelNew", forward, **parts)


def reference(forward: str, inputs: str = "torch.rand(rows, 64)", **parts: str) -> str:
    return f"""{model("Model", forward, **parts)}
rows = 32

def get_inputs():
    return [{inputs}]

def get_init_inputs():
    return []
"""


def write_files(folder: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def waits_for(path: Path) -> str:
    return f"import time\nwhile not os.path.exists({str(path)!r}):\n    time.sleep(0.05)"


class Report(dict[str, Any]):
    def rules(self, severity: str = "error") -> set[str]:
        return {f["rule"] for f in self["findings"] if f["severity"] == severity}

    @property
    def causes(self) -> set[str]:
        return {cause["id"] for cause in self["causes"]}

    @property
    def is_sound(self) -> bool:
        """The best that the CPU can give: nothing is wrong, and nothing was timed."""
        return "error" not in self and not self["findings"] and self.causes == {"no-gpu"}

    @property
    def prose(self) -> str:
        return json.dumps([self["findings"], self["notes"]], ensure_ascii=False)

    def check(self, name: str) -> dict[str, str]:
        return next(check for check in self["checks"] if check["name"] == name)


class Gate:
    def __init__(self, folder: Path, python: Path | str = sys.executable, *options: str) -> None:
        self._folder = folder
        self._numbers = itertools.count()
        self._results: dict[int, Report] = {}
        self._process = subprocess.Popen(
            [*ON_CPU, "--python", str(python), "--batch", "-", "--acknowledge", *options],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=ENVIRONMENT,
        )

    def __enter__(self) -> "Gate":
        return self

    def __exit__(self, *_: object) -> None:
        self._process.communicate(timeout=60)

    def send(self, reference: Path, candidate: Path, **options: Any) -> int:
        """Gives the line's id, once its files have been taken."""
        assert self._process.stdin
        number = next(self._numbers)
        entry = {"reference": str(reference), "candidate": str(candidate), "options": options}
        print(json.dumps({"id": number, **entry}), file=self._process.stdin, flush=True)
        while "taken" not in self._read_line():
            pass
        return number

    def result(self, number: int) -> Report:
        while number not in self._results:
            self._read_line()
        return self._results.pop(number)

    def _read_line(self) -> Report:
        assert self._process.stdout
        line = Report(json.loads(self._process.stdout.readline()))
        if "exit_code" in line:
            self._results[line["id"]] = line
        return line

    def judge_files(self, reference: Path, candidate: Path, **options: Any) -> Report:
        return self.result(self.send(reference, candidate, **options))

    def judge(self, reference: str, candidate: str, **options: Any) -> Report:
        # Equal references share a file, so most tests also meet one that has been kept warm.
        names = [f"m{abs(hash(text))}" for text in (reference, candidate)]
        paths = [self._folder / name / f"{name}.py" for name in names]
        for path, text in zip(paths, (reference, candidate), strict=True):
            path.parent.mkdir(exist_ok=True)
            path.write_text(text)
        return self.judge_files(*paths, **options)

    def compare(self, expected: str, actual: str, inputs: str = "", **rest: Any) -> Report:
        """Two bodies of forward, for models that are otherwise alike."""
        parts = {key: rest.pop(key) for key in ("init", "arguments", "top") if key in rest}
        problem = reference(expected, inputs or "torch.rand(rows, 64)", **parts)
        return self.judge(problem, candidate(actual, **parts), **rest)


def python_with_stopwatch(folder: Path, **variables: object) -> tuple[Path, Path]:
    """A program for --python that runs stopwatch_server.py, and the file of its windows."""
    log, python = folder / "windows.jsonl", folder / "python"
    settings = [f"{name}={value}" for name, value in variables.items()]
    server = str(Path(__file__).with_name("stopwatch_server.py"))
    command = shlex.join(
        ["env", f"PYTHONPATH={ROOT / 'harness'}", *settings, sys.executable, server]
    )
    python.write_text(f'#!/bin/sh\nexec {command} "$2" {shlex.quote(str(log))}\n')
    python.chmod(0o755)
    return python, log


def run_gate(*arguments: object, cwd: Path, **variables: str) -> subprocess.CompletedProcess[str]:
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(
        command, cwd=cwd, env=ENVIRONMENT | variables, capture_output=True, text=True
    )
