"""The definitions, workloads and solutions of SOL-ExecBench and FlashInfer-Bench."""

import importlib.util
import json
from pathlib import Path
from typing import Any

import pytest
import torch
from gaia_harness.numerics.bounds import FixedBound
from gaia_harness.problems.definitions import TensorSpec
from gaia_harness.problems.random_inputs import random_by_name
from safetensors.torch import save_file
from support import ROOT, Gate, Report, write_files

SAMPLES = ROOT / "samples/gate"
VECTOR = {"shape": ["n"], "dtype": "float32"}
DEFINITION = {
    "name": "scale",
    "axes": {"n": {"type": "expr", "expression": "100 * blocks"}, "blocks": {"type": "var"}},
    "inputs": {"x": VECTOR, "factor": {"shape": None, "dtype": "float32"}},
    "outputs": {"y": VECTOR},
    "reference": "import torch\ndef run(x, factor):\n    return x * factor",
}
WORKLOAD = {
    "uuid": "small",
    "axes": {"blocks": 4},
    "inputs": {"x": {"type": "random"}, "factor": {"type": "scalar", "value": 3}},
}
INTO = "def run(x, factor, y):\n    torch.mul(x, factor, out=y)"
RETURNS = "def run(x, factor):\n    return x * factor"


def solution(code: str, **spec: Any) -> dict[str, Any]:
    return {
        "name": "try",
        "spec": {"languages": ["pytorch"], "entry_point": "kernel.py::run", **spec},
        "sources": [{"path": "kernel.py", "content": f"import torch\n{code}"}],
    }


def judge(
    gate: Gate,
    folder: Path,
    attempt: str | dict[str, Any],
    definition: dict[str, Any] | None = None,
    lines: str | None = None,
    **options: Any,
) -> Report:
    """An attempt that is text is a Python file."""
    name = "attempt.py" if isinstance(attempt, str) else "attempt.json"
    files = {
        "scale/definition.json": json.dumps(DEFINITION | (definition or {})),
        "scale/workload.jsonl": json.dumps(WORKLOAD) if lines is None else lines,
        name: f"import torch\n{attempt}" if isinstance(attempt, str) else json.dumps(attempt),
    }
    write_files(folder, files)
    return gate.judge_files(folder / "scale", folder / name, **{"edges": "off", **options})


def workload(**changes: Any) -> str:
    return json.dumps(WORKLOAD | changes)


@pytest.mark.parametrize(
    "attempt",
    [
        solution(INTO),
        solution(RETURNS, destination_passing_style=False),
        INTO,
        "def run(x, factor, block=64):\n    return {'y': x * factor, 'spare': x}",
    ],
    ids=["into buffers", "returning", "a file, into buffers", "a file, by names"],
)
def test_each_style_of_solution_passes(gate: Gate, tmp_path: Path, attempt) -> None:
    report = judge(gate, tmp_path, attempt)
    assert report.is_sound, report
    assert "[400]" in report.check("shape and dtype")["detail"]


def test_a_destination_is_poisoned(gate: Gate, tmp_path: Path) -> None:
    report = judge(gate, tmp_path, solution("def run(x, factor, y):\n    y[1:] = x[1:] * factor"))
    assert report.rules() == {"uninitialized-read"}


def test_a_failure_names_the_line_within_the_solution(gate: Gate, tmp_path: Path) -> None:
    report = judge(gate, tmp_path, solution("def run(x, factor, y):\n    y.nothing()"))
    frame = report["findings"][0]["stack"][0]
    assert (frame["file"], frame["line"]) == (f"{tmp_path}/attempt.json.sources/kernel.py", 3)
    assert not (tmp_path / "attempt.json.sources").exists()


def test_the_samples_are_judged_as_they_declare(gate: Gate) -> None:
    folder = SAMPLES / "definition_add_norm"
    report = gate.judge_files(folder, folder / "ignores_weight.py", workload="decode")
    assert "on input given-0" in report["findings"][0]["message"]
    folder = SAMPLES / "definition_swiglu"
    assert gate.judge_files(folder, folder / "in_halves.json", workload="tokens=5").is_sound


@pytest.mark.parametrize(
    ("wrong", "line", "is_sound"),
    [
        (4, workload(), True),
        (5, workload(), False),
        (5, workload(tolerance={"required_matched_ratio": 0.9}), True),
        (4, workload(tolerance={"max_error_cap": 0.5}), False),
        (400, workload(tolerance={"max_atol": 1.5}), True),
        (1, json.dumps({"workload": WORKLOAD}), False),
    ],
    ids=["99%", "fewer", "own ratio", "cap", "own atol", "FlashInfer's"],
)
def test_the_stated_tolerance_holds(
    gate: Gate, tmp_path: Path, wrong: int, line: str, is_sound: bool
) -> None:
    report = judge(gate, tmp_path, f"{INTO}\n    y[:{wrong}] += 1", lines=line)
    assert report.is_sound == is_sound, report.prose
    assert ("would have failed it" in report.prose) == is_sound
    assert report["workloads"][0]["max_absolute_error"] == pytest.approx(1, rel=1e-5)


def test_no_ratio_excuses_a_nan_and_flashinfer_takes_the_larger_term() -> None:
    expected = torch.ones(1000)
    spoilt = expected.index_fill(0, torch.tensor(7), torch.nan)
    assert FixedBound(0.01, 0.01, matched_ratio=0.9).check(spoilt, expected)
    assert not FixedBound(0.01, 0.01).check(expected + 0.015, expected)
    assert FixedBound(0.01, 0.01, takes_larger=True).check(expected + 0.015, expected)


def test_zeros_fail_where_the_tolerance_exceeds_the_output(gate: Gate, tmp_path: Path) -> None:
    line = workload(tolerance={"max_atol": 100})
    report = judge(gate, tmp_path, "def run(x, factor, y):\n    y.zero_()", lines=line)
    assert "is all zeros" in report["findings"][0]["message"]


def test_an_empty_workload_is_no_weak_reference(gate: Gate, tmp_path: Path) -> None:
    lines = workload() + "\n" + workload(uuid="empty", axes={"blocks": 0})
    report = judge(gate, tmp_path, INTO, lines=lines)
    assert report.is_sound, report.prose
    assert "Workload empty verifies nothing" in report.prose


def test_stored_and_custom_inputs_arrive(gate: Gate, tmp_path: Path) -> None:
    (tmp_path / "blob").mkdir()
    save_file({"ramp": torch.arange(400.0) / 7}, tmp_path / "blob/x.safetensors")
    stored = {"type": "safetensors", "path": "data/set/blob/x.safetensors", "tensor_key": "ramp"}
    lines = workload(inputs=WORKLOAD["inputs"] | {"x": stored})
    report = judge(gate, tmp_path, f"{INTO}\n    assert x[0] == 0 < x[1] < x[2]", lines=lines)
    assert report.is_sound, report
    assert str(tmp_path / "blob/x.safetensors") in report["files"]
    lines = workload(inputs=WORKLOAD["inputs"] | {"x": stored | {"tensor_key": "other"}})
    assert "holds no tensor `other`" in judge(gate, tmp_path, INTO, lines=lines)["error"]

    make = "\ndef make(axes, device):\n    return {'x': torch.rand(axes['n']), 'factor': 8}"
    custom = {"custom_inputs_entrypoint": "make", "reference": f"{DEFINITION['reference']}{make}"}
    lines = workload(inputs=dict.fromkeys(("x", "factor"), {"type": "custom"}))
    assert judge(
        gate, tmp_path, "def run(x, factor):\n    return x.abs() * 8", custom, lines
    ).is_sound


def test_a_data_sets_tree_and_files_saved_on_windows_are_read(gate: Gate, tmp_path: Path) -> None:
    records = (json.dumps({"workload": WORKLOAD | {"uuid": name}}) for name in "ab")
    attempt = {
        "spec": {"language": "Python", "entry_point": "k.py::run"},
        "sources": [{"path": "k.py"}],
    }
    files = {
        "definitions/misc/scale.json": json.dumps(DEFINITION, indent=1),
        "workloads/misc/scale.jsonl": "\n\n".join(records) + "\n \n",
        "attempt.json": json.dumps(attempt, indent=1),
        "k.py": f"import torch\n{INTO}",
    }
    write_files(
        tmp_path, {name: "\ufeff" + text.replace("\n", "\r\n") for name, text in files.items()}
    )
    report = gate.judge_files(
        tmp_path / "definitions/misc/scale.json", tmp_path / "attempt.json", edges="off"
    )
    assert report.is_sound, report
    assert [row["name"] for row in report["workloads"]] == ["a", "b"]


@pytest.mark.parametrize(
    ("name", "holds"),
    [
        ("input_layernorm_weight", lambda t: (t == 1).all()),
        ("q_norm2_bias", lambda t: (t == 0).all()),
        ("rstd1", lambda t: t.min() >= 0.1),
        ("A_log", lambda t: t.min() >= -5 and t.max() <= -1),
        ("rope_cos", lambda t: t.abs().max() <= 1),
        ("attention_mask", lambda t: t[1, 0] == 0 > t[0, 1]),
        ("drop_mask", lambda t: t.unique().tolist() == [0, 1]),
        ("routing_weights", lambda t: torch.allclose(t.sum(-1), torch.ones(64))),
        ("up_proj", lambda t: 0.1 < t.std() < 0.15),
        ("hidden_states", lambda t: 0.8 < t.std() < 1.2),
    ],
)
def test_random_inputs_are_shaped_by_their_names(name: str, holds) -> None:
    torch.manual_seed(0)
    assert holds(random_by_name(TensorSpec(name, ["n", "n"], torch.float32, ""), [64, 64]))


@pytest.mark.parametrize(
    ("spec", "lack"),
    [
        ({"languages": ["cutile"]}, "cuda-tile"),
        ({"languages": ["cuda_cpp"], "entry_point": "kernel.cu::run"}, "a PyTorch with CUDA"),
    ],
)
def test_a_missing_toolchain_rejects_nothing(gate: Gate, tmp_path: Path, spec, lack: str) -> None:
    if torch.version.cuda or importlib.util.find_spec("cuda"):
        pytest.skip("this Python has CUDA")
    attempt = solution("not even code", **spec)
    attempt["sources"].append({"path": "kernel.cu", "content": "neither"})
    report = judge(gate, tmp_path, attempt)
    assert (report["verdict"], report.causes, report["findings"]) == (
        "inconclusive",
        {"missing-tool"},
        [],
    )
    assert lack in report["causes"][0]["message"]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"lines": workload() + "\n{cut"}, "line 2 of"),
        ({"lines": "\n"}, "lists no workload"),
        ({"lines": workload(axes={})}, "`blocks` is missing"),
        ({"lines": f"{workload()}\n{workload()}"}, "an earlier line has the uuid small"),
        ({"lines": workload(tolerance={"max_atol": -1})}, "no limit may be negative"),
        (
            {"definition": {"axes": {"n": {"type": "expr", "expression": "exit()"}}}},
            "more than arithmetic",
        ),
        ({"definition": {"outputs": {"y": VECTOR | {"shape": ["m"]}}}}, "`m`, which is no axis"),
        ({"definition": {"outputs": {"y": VECTOR | {"dtype": "real"}}}}, "no dtype `real`"),
        ({"definition": {"reference": "def run(x, f):\n    return 1 / 0"}}, "reference.py:2: Zero"),
        ({"attempt": {"cells": []}}, "is in no known format"),
        ({"attempt": solution(INTO, languages=["fortran"])}, "the language `fortran` is none of"),
        ({"attempt": solution(INTO, entry_point="run")}, "must be FILE::FUNCTION"),
        ({"attempt": solution(INTO) | {"sources": [{"path": "../kernel.py"}]}}, "must lie within"),
    ],
)
def test_a_faulty_file_rejects_nothing(gate: Gate, tmp_path: Path, changes, words: str) -> None:
    report = judge(gate, tmp_path, **{"attempt": INTO, **changes})
    assert (report["exit_code"], report["verdict"]) == (2, None)
    assert words in report["error"]
