"""The program declares each option. The Python API and the gate's harness must agree with it."""

import dataclasses
import re
import subprocess
import types
import typing
from typing import Any, Literal

import pytest
from gaia_harness.common.job import Options
from gaia_trace import _options
from places import TOOL

# The API reads the report itself, and batches are the Pool's.
NOT_IN_API = {"help", "version", "json", "batch", "acknowledge", "ray", "jobs"}
# The program applies this one, from the trace.
NOT_IN_HARNESS = {"require_custom_kernel"}

Shape = Literal["flag", "value"] | set[str]


def listed_options(*command: str) -> dict[str, Shape]:
    """Each option in the order of --help: whether it takes a value, or else its choices."""
    text = subprocess.check_output([TOOL, *command, "--help"], text=True)
    listed: dict[str, Shape] = {}
    for name, value in re.findall(r"^  (?:-\w, ?)?--([\w-]+) ?(\S*)", text, re.MULTILINE):
        choices = re.fullmatch(r"TEXT:\{(.+)\}|(.+\|.+)", value)
        shape = set(re.split("[,|]", choices[1] or choices[2])) if choices else None
        listed[name.replace("-", "_")] = shape or ("value" if value else "flag")
    return listed


def shape_of(annotation: Any) -> Shape:
    is_union = typing.get_origin(annotation) in (typing.Union, types.UnionType)
    first = typing.get_args(annotation)[0] if is_union else annotation
    if typing.get_origin(first) is Literal:
        return set(typing.get_args(first))
    return "flag" if first is bool else "value"


@pytest.mark.parametrize(
    ("command", "options"),
    [
        ([], _options.RunOptions),
        (["verify"], _options.VerifyOptions),
        (["gate"], _options.GateOptions),
        (["analyze"], _options.AnalyzeOptions),
        (["compare"], _options.CompareOptions),
    ],
    ids=["run", "verify", "gate", "analyze", "compare"],
)
def test_the_api_takes_what_the_help_lists(command: list[str], options: type) -> None:
    listed = {n: shape for n, shape in listed_options(*command).items() if n not in NOT_IN_API}
    assert {n: shape_of(kind) for n, kind in typing.get_type_hints(options).items()} == listed


def test_the_harness_takes_each_option_of_a_job_and_has_no_defaults() -> None:
    listed = listed_options("gate")
    of_a_job = list(listed)[list(listed).index("baseline") :]
    fields = dataclasses.fields(Options)
    assert {field.name: shape_of(field.type) for field in fields} == {
        name: listed[name] for name in of_a_job if name not in NOT_IN_HARNESS
    }
    assert all(field.default is field.default_factory is dataclasses.MISSING for field in fields)
