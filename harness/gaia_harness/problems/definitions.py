"""The `definition.json` and `workload.jsonl` of SOL-ExecBench and FlashInfer-Bench, as data."""

import ast
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from ..common.errors import UsageError
from .documents import Fields, read_bytes, text_of
from .source_view import is_file
from .stated_bounds import StatedTolerance

_ARITHMETIC = (ast.Expression, ast.BinOp, ast.UnaryOp, ast.operator, ast.unaryop)
_OPERANDS = (ast.Name, ast.Load, ast.Constant)
_INPUT_KINDS = ("random", "scalar", "safetensors", "custom")
_USUAL_TOLERANCE = 1e-2


@dataclass(frozen=True)
class TensorSpec:
    name: str
    shape: list[str | int] | None  # None for a Python scalar
    dtype: torch.dtype
    description: str

    @classmethod
    def read(cls, name: str, fields: Fields) -> "TensorSpec":
        written = fields.get("dtype", str)
        dtype = getattr(torch, "float4_e2m1fn_x2" if written == "float4_e2m1" else written, None)
        if not isinstance(dtype, torch.dtype):
            raise fields.fault(f"PyTorch {torch.__version__} has no dtype `{written}`")
        shape = fields.get("shape", list, type(None))
        return cls(name, shape, dtype, fields.get("description", str, default=""))


@dataclass(frozen=True)
class WorkloadSpec:
    uuid: str
    given_axes: dict[str, int]
    axes: dict[str, int]  # with the constant and the computed ones
    inputs: dict[str, Fields]
    tolerance: StatedTolerance
    is_flashinfers: bool
    record: dict[str, Any]  # as it was written

    def kind_of(self, name: str) -> str:
        return self.inputs[name].get("type", str) if name in self.inputs else "random"

    def shape_of(self, tensor: TensorSpec) -> list[int]:
        return [int(self.axes.get(str(axis), axis)) for axis in tensor.shape or []]


class Definition:
    def __init__(self, path: Path) -> None:
        self.path = path
        fields = Fields.from_json(text_of(read_bytes(path), path), str(path))
        if not {"axes", "inputs", "reference"} & fields.values.keys():
            raise UsageError(
                f"the problem {path} is in no known format: a definition has `axes`, `inputs`, "
                "`outputs` and `reference`"
            )
        self.name: str = fields.get("name", str, default=path.parent.name)
        self.op_type: str = fields.get("op_type", str, default="")
        self.reference: str = fields.get("reference", str)
        self.custom_inputs: str = fields.get("custom_inputs_entrypoint", str, default="")
        self._axes = fields.named_parts("axes")
        self.inputs = [TensorSpec.read(*each) for each in fields.named_parts("inputs").items()]
        self.outputs = [TensorSpec.read(*each) for each in fields.named_parts("outputs").items()]
        for tensor in (*self.inputs, *self.outputs):
            for axis in map(str, tensor.shape or []):
                if axis not in self._axes and not axis.isdecimal():
                    raise fields.fault(
                        f"the shape of `{tensor.name}` has `{axis}`, which is no axis"
                    )

    @property
    def workload_file(self) -> Path:
        """Beside it or, as in FlashInfer's data sets, in `workloads/` beside `definitions/`."""
        beside = self.path.with_name("workload.jsonl")
        tree = next((folder for folder in self.path.parents if folder.name == "definitions"), None)
        if tree is None or is_file(beside):
            return beside
        return tree.with_name("workloads") / self.path.relative_to(tree).with_suffix(".jsonl")

    def read_workloads(self) -> list[WorkloadSpec]:
        path, workloads = self.workload_file, dict[str, WorkloadSpec]()
        for number, line in enumerate(text_of(read_bytes(path), path).split("\n"), 1):
            # Files that were joined end to end have a byte-order mark in the middle.
            if line := line.strip().lstrip("\ufeff"):
                fields = Fields.from_json(line, f"line {number} of {path}")
                workload = self._workload(fields, f"line-{number}")
                if workloads.setdefault(workload.uuid, workload) is not workload:
                    raise fields.fault(f"an earlier line has the uuid {workload.uuid}")
        if not workloads:
            raise UsageError(f"{path} lists no workload")
        return list(workloads.values())

    def _workload(self, line: Fields, fallback_name: str) -> WorkloadSpec:
        is_flashinfers = "workload" in line.values
        fields = line.part("workload") if is_flashinfers else line
        given = fields.part("axes")
        inputs = fields.named_parts("inputs", default={})
        for name, source in inputs.items():
            if name not in (tensor.name for tensor in self.inputs):
                raise source.fault("the definition has no such input")
            if (kind := source.get("type", str)) not in _INPUT_KINDS:
                raise source.fault(f"the type `{kind}` is none of {', '.join(_INPUT_KINDS)}")
        return WorkloadSpec(
            fields.get("uuid", str, default="") or fallback_name,
            given.values,
            self._resolve_axes(given),
            inputs,
            self._flashinfer_tolerance() if is_flashinfers else _sol_tolerance(fields),
            is_flashinfers,
            fields.values,
        )

    def _resolve_axes(self, given: Fields) -> dict[str, int]:
        sizes: dict[str, int] = {}
        # Computed axes come last, as they may use any of the others.
        for name, axis in sorted(self._axes.items(), key=lambda a: a[1].get("type", str) == "expr"):
            match kind := axis.get("type", str):
                case "const":
                    sizes[name] = axis.get("value", int)
                case "var":
                    sizes[name] = given.get(name, int)
                case "expr":
                    sizes[name] = _evaluate(axis, sizes)
                case _:
                    raise axis.fault(f"the type `{kind}` is none of const, var and expr")
            if sizes[name] < 0:
                raise given.fault(f"`{name}` is {sizes[name]}, and a size cannot be negative")
        return sizes

    def _flashinfer_tolerance(self) -> StatedTolerance:
        is_lenient = self.op_type == "moe" or "moe_fp8_block_scale" in self.name
        return StatedTolerance(_USUAL_TOLERANCE, _USUAL_TOLERANCE, True, 0.95 if is_lenient else 1)


def _sol_tolerance(workload: Fields) -> StatedTolerance:
    stated = workload.part("tolerance", default={})
    tolerance = StatedTolerance(
        stated.get("max_atol", float, default=_USUAL_TOLERANCE),
        stated.get("max_rtol", float, default=_USUAL_TOLERANCE),
        matched_ratio=stated.get("required_matched_ratio", float, default=0.99),
        error_cap=stated.get("max_error_cap", float, default=None),
    )
    limits = (tolerance.atol, tolerance.rtol, tolerance.error_cap or 0)
    if not (all(limit >= 0 for limit in limits) and 0 <= tolerance.matched_ratio <= 1):
        raise stated.fault("no limit may be negative, and the matched ratio is at most 1")
    return tolerance


def _evaluate(axis: Fields, sizes: dict[str, int]) -> int:
    text = axis.get("expression", str)
    try:
        tree = ast.parse(text.strip(), mode="eval")
        if not all(isinstance(node, _ARITHMETIC + _OPERANDS) for node in ast.walk(tree)):
            raise ValueError("it is more than arithmetic")
        value: Any = eval(compile(tree, "<axis>", "eval"), {"__builtins__": {}}, dict(sizes))
        if value != int(value):
            raise ValueError(f"it gives {value}")
    except (SyntaxError, NameError, TypeError, ValueError, ArithmeticError) as error:
        raise axis.fault(f"`{text}` is no whole number of elements: {error}") from None
    return int(value)
