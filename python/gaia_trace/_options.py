"""The commands' keyword arguments. Each is the long option of that name, with _ for -."""

import os
from collections.abc import Mapping, Sequence
from typing import Literal, TypedDict

PathArgument = str | os.PathLike[str]


class ReportOptions(TypedDict, total=False):
    html: PathArgument | None
    sarif: PathArgument | None
    markdown: PathArgument | None
    strict: bool
    suppressions: PathArgument | None


class WindowOptions(ReportOptions, total=False):
    window: str | Sequence[str] | None
    benchmark: str | Sequence[str] | None


class CompareOptions(WindowOptions, total=False):
    fail_below: float | None
    same_problem: bool


class JudgingOptions(WindowOptions, total=False):
    verbose: bool
    claim: str | None
    claim_unit: str | None
    claim_work: float | None
    claim_file: PathArgument | None


class AnalyzeOptions(JudgingOptions, total=False):
    determinism: Literal["auto", "bitwise"] | None
    same_problem: bool


class RunOptions(JudgingOptions, total=False):
    output: PathArgument | None
    light: bool
    max_log_size: int | str | None
    timeout: float | None


class VerifyOptions(RunOptions, total=False):
    reference: str | None
    determinism: Literal["auto", "bitwise"] | None
    same_problem: bool


class GateOptions(ReportOptions, total=False):
    output: PathArgument | None
    python: PathArgument | None
    device: Literal["cuda", "cpu"] | None
    gpus: str | None
    no_confine: bool
    sol_results: PathArgument | None
    baseline: Literal["inductor", "eager"] | None
    metric: Literal["device", "latency"] | None
    entry: str | None
    weights: Literal["seed", "state-dict"] | None
    mode: Literal["train", "eval"] | None
    precision: Literal["fp32", "fp16", "bf16"] | None
    seed: int | None
    edges: Literal["error", "warn", "off"] | None
    allow_tf32: bool
    atol: float | None
    rtol: float | None
    tolerance: Literal["problem", "derived", "kernelbench"] | None
    workload: str | Sequence[str] | None
    dynamic: str | Sequence[str] | None
    determinism: Literal["bitwise", "tolerance"] | None
    backward: bool
    explicit_state: bool
    emit_graph: PathArgument | None
    require_custom_kernel: bool
    replay: str | None
    timeout: float | None
    build_timeout: float | None


def option_words(options: Mapping[str, object]) -> list[str]:
    """One word for each value, so that no value can be taken for the program to run."""
    words = []
    for name, given in options.items():
        option = "--" + name.replace("_", "-")
        values = given if isinstance(given, Sequence) and not isinstance(given, str) else [given]
        for value in values:
            if value is True:
                words.append(option)
            elif value == "":
                raise ValueError(f"{name} is empty")
            elif value is not None and value is not False:
                text = os.fspath(value) if isinstance(value, os.PathLike) else value
                words.append(f"{option}={text}")
    return words
