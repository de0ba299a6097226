"""docs/report.schema.json describes every key that the tool writes, and the API has each."""

import dataclasses
import importlib.util
import json
import subprocess
import sys
from pathlib import Path
from typing import Any, get_args

import pytest
from gaia_trace import Report
from jsonschema import Draft202012Validator
from places import HONEST, MISSING_WAIT, ROOT, TOOL, TRACES

SCHEMA = json.loads((ROOT / "docs/report.schema.json").read_text())
SAVED = sorted([*TRACES.rglob("*.gaiatrace"), *(ROOT / "tests/formats").glob("*.gaiatrace")])


def closed(schema: Any) -> Any:
    """The published schema lets later releases add keys. This one must not."""
    if not isinstance(schema, dict):
        return schema
    result = {key: closed(value) for key, value in schema.items()}
    return {"additionalProperties": False, **result} if "required" in schema else result


VALIDATOR = Draft202012Validator(closed(SCHEMA))


def report_of(*words: str | Path) -> Any:
    ended = subprocess.run([TOOL, *words, "--json", "-"], capture_output=True, text=True)
    assert ended.returncode in (0, 1, 3), ended.stderr
    return json.loads(ended.stdout)


def faults_in(report: Any) -> list[str]:
    return [f"{fault.json_path}: {fault.message}" for fault in VALIDATOR.iter_errors(report)]


def test_the_schema_is_valid() -> None:
    assert not list(Draft202012Validator(Draft202012Validator.META_SCHEMA).iter_errors(SCHEMA))


@pytest.mark.parametrize("trace", SAVED, ids=lambda trace: trace.stem)
def test_the_report_of_a_saved_trace(trace: Path) -> None:
    report = report_of("analyze", trace)
    assert faults_in(report) == []
    assert Report.from_dict(report).verdict == report["verdict"]


@pytest.mark.parametrize(
    "candidate",
    [HONEST, MISSING_WAIT, TRACES / "harnesses.copy_bandwidth.cu.gaiatrace"],
    ids=lambda trace: trace.stem,
)
def test_the_report_of_a_comparison(candidate: Path) -> None:
    report = report_of("compare", HONEST, candidate)
    assert "comparison" in report
    assert faults_in(report) == []


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs PyTorch")
def test_the_report_of_a_failed_candidate() -> None:
    Path("candidate.py").write_text("raise ImportError('no compiler')\n")
    reference = ROOT / "samples/gate/leaky_relu/reference.py"
    report = report_of(
        "gate", "--device=cpu", "--python", sys.executable, reference, "candidate.py"
    )
    assert {"stage", "output"} <= set(report["findings"][0])
    assert faults_in(report) == []


def test_faults_are_noticed() -> None:
    report = report_of("analyze", MISSING_WAIT)
    report["findings"][0]["stack"][0]["column"] = 1
    assert Draft202012Validator(SCHEMA).is_valid(report)
    report["speedup"] = 2.0
    del report["benchmarks"][0]["kind"]
    assert sorted(fault.partition(":")[0] for fault in faults_in(report)) == [
        "$.benchmarks[0]",
        "$.findings[0].stack[0]",
        "$.speedup",
    ]


def assert_same_keys(schema: Any, hint: Any) -> None:
    while "$ref" in schema or "items" in schema:
        schema = schema.get("items") or SCHEMA["$defs"][schema["$ref"].rpartition("/")[2]]
    if "properties" not in schema:
        return
    while not dataclasses.is_dataclass(hint):
        hint = get_args(hint)[0]
    fields = {field.name: field.type for field in dataclasses.fields(hint)}
    assert set(fields) - {"extra", "stdout", "stderr"} == set(schema["properties"])
    for key, part in schema["properties"].items():
        assert part.get("description"), f"{key} is not described"
        assert_same_keys(part, fields[key])


def test_each_key_has_a_description_and_a_field() -> None:
    assert_same_keys(SCHEMA, Report)
