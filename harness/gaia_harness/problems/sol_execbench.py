"""The problems of SOL-ExecBench, and of FlashInfer-Bench, from which that format comes.

A call's arguments are the inputs and then a buffer for each output. A function that returns its
outputs never sees the buffers, so both styles of solution are judged on the same cases.
"""

import inspect
import json
import os
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ..common.errors import UsageError
from ..common.job import Options
from .definitions import Definition, TensorSpec, WorkloadSpec
from .documents import Fields, read_bytes, require_library
from .file_kinds import is_python, unknown_candidate
from .function_problem import FunctionProblem
from .loading import (
    CANDIDATE_MODULE,
    REFERENCE_MODULE,
    find_entry,
    import_file,
    tensors_of,
    write_embedded,
)
from .problem import Entry, Sizes, Terms
from .random_inputs import is_constant_norm_weight, plain_random, random_by_name
from .solutions import Solution
from .source_view import is_file
from .stated_bounds import StatedBounds
from .workloads import Workload

_REFERENCE_FILE = Path("reference.py")


class SolExecBenchProblem(FunctionProblem):
    terms = Terms(
        reference="run",
        reference_call="run",
        inputs="the workload's input",
        edge_input="the input with other weights in its norms",
        missing_entry_fix="define the function that `entry_point` names, or in a Python file `run`",
    )

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._definition = Definition(path)
        self.declared_buffers = len(self._definition.outputs)
        self._specs = {spec.uuid: spec for spec in self._definition.read_workloads()}
        self._stored: dict[Path, dict[str, Tensor]] = {}  # the files of one workload

    def workloads(self) -> list[Workload]:
        return [Workload(spec.uuid, spec.given_axes) for spec in self._specs.values()]

    def admit(self, candidate: Path, content: bytes, options: Options) -> None:
        if candidate.suffix == ".json":
            Solution(candidate, content).admit()
        elif not is_python(candidate, content):
            raise unknown_candidate(
                candidate, "a definition", "a solution in JSON, or a Python file"
            )

    def line_heads(self, candidate: Path, content: bytes) -> dict[str, str]:
        solution = (
            Solution(candidate, content).name if candidate.suffix == ".json" else candidate.stem
        )
        names = {"definition": self._definition.name, "solution": solution}
        return {
            uuid: json.dumps(names | {"workload": spec.record})
            for uuid, spec in self._specs.items()
        }

    def import_candidate(self, path: Path, options: Options) -> Entry:
        if path.suffix == ".json":
            solution = Solution(path, read_bytes(path))
            return self._adapted(solution.build(options), solution.passes_destinations)
        module = import_file(path, CANDIDATE_MODULE, options.seed)
        function = find_entry(module, [options.entry or "run"], path)
        return self._adapted(function, self._takes_destinations(function))

    def _takes_destinations(self, function: Entry) -> bool:
        """Whether it has further parameters that are required, or named as the outputs."""
        try:
            further = [*inspect.signature(function).parameters.values()][
                len(self._definition.inputs) :
            ]
        except ValueError:
            return False  # A native function has no signature.
        positional = [p for p in further if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
        names = [output.name for output in self._definition.outputs]
        return any(each.default is each.empty or each.name in names for each in positional)

    def _adapted(self, function: Entry, passes_destinations: bool) -> Entry:
        count, outputs = len(self._definition.inputs), self._definition.outputs

        def call(*arguments: Any) -> Any:
            buffers = arguments[count:]
            if passes_destinations:
                function(*arguments)
                return _by_name(buffers, outputs, buffers)
            return _by_name(function(*arguments[:count]), outputs, buffers)

        call.__wrapped__ = function  # type: ignore[attr-defined]
        return call

    def import_reference(self, options: Options) -> None:
        self.refuse_model_options(options)
        self._seed, definition = options.seed, self._definition
        folder = write_embedded(self.path, {_REFERENCE_FILE: definition.reference})
        self._module = import_file(folder / _REFERENCE_FILE, REFERENCE_MODULE, options.seed)
        for name in filter(None, ("run", definition.custom_inputs)):
            if not callable(getattr(self._module, name, None)):
                raise UsageError(f"the reference in {self.path} defines no {name}")

    def reference_entry(self) -> Entry:
        return self._adapted(self._module.run, passes_destinations=False)

    def stated_bounds(self, workload: Workload) -> StatedBounds | None:
        return self._specs[workload.name].tolerance

    def held_tensors(self) -> list[Tensor]:
        stored = [tensor for file in self._stored.values() for tensor in file.values()]
        return tensors_of(self._module) + stored

    def inputs(self, workload: Workload, seed: int, sizes: Sizes) -> list[Any]:
        spec, definition = self._specs[workload.name], self._definition
        self._load_stored(spec)
        custom = self._custom_inputs(spec)
        inputs = [self._input(tensor, spec, custom) for tensor in definition.inputs]
        return inputs + [torch.empty(spec.shape_of(t), dtype=t.dtype) for t in definition.outputs]

    def edge_inputs(self, workload: Workload) -> list[list[Any]]:
        """With its weights at 1 and 0, a norm that ignores them would pass."""
        spec = self._specs[workload.name]
        constant = [
            position
            for position, tensor in enumerate(self._definition.inputs)
            if is_constant_norm_weight(tensor) and spec.kind_of(tensor.name) == "random"
        ]
        if not constant or spec.is_flashinfers:
            return []
        arguments = self.inputs(workload, self._seed, {})
        for position in constant:
            arguments[position] += torch.rand_like(arguments[position]) - 0.5
        return [arguments]

    def _input(self, tensor: TensorSpec, spec: WorkloadSpec, custom: dict[str, Any]) -> Any:
        kind, shape = spec.kind_of(tensor.name), spec.shape_of(tensor)
        if kind == "scalar":
            return spec.inputs[tensor.name].get("value", float, bool)
        if kind == "safetensors":
            return self._stored_input(tensor, shape, spec.inputs[tensor.name])
        if kind == "custom":
            if tensor.name not in custom:
                raise spec.inputs[tensor.name].fault("`custom_inputs_entrypoint` does not give it")
            return custom[tensor.name]
        if tensor.shape is None:
            # The same in every call, or the baseline would be compiled anew for each.
            with torch.random.fork_rng(devices=[]), torch.device("cpu"):
                torch.default_generator.manual_seed(
                    self._seed + self._definition.inputs.index(tensor)
                )
                return plain_random([], tensor.dtype).item()
        values = (
            plain_random(shape, tensor.dtype)
            if spec.is_flashinfers
            else random_by_name(tensor, shape)
        )
        is_distribution = self._definition.op_type == "sampling" and tensor.name == "probs"
        return values.softmax(-1) if is_distribution else values

    def _custom_inputs(self, spec: WorkloadSpec) -> dict[str, Any]:
        kinds = {name: spec.kind_of(name) for name in spec.inputs}
        if "custom" not in kinds.values() or not self._definition.custom_inputs:
            return {}
        scalars = {n: spec.inputs[n].values.get("value") for n in kinds if kinds[n] == "scalar"}
        make = getattr(self._module, self._definition.custom_inputs)
        return dict(make(spec.axes | scalars, torch.empty(0).device))

    def _load_stored(self, spec: WorkloadSpec) -> None:
        sources = [source for n, source in spec.inputs.items() if spec.kind_of(n) == "safetensors"]
        paths = set(map(self._find_stored, sources))
        self._stored = {path: self._stored.get(path) or _read_safetensors(path) for path in paths}

    def _find_stored(self, source: Fields) -> Path:
        """A path is written from some root of its data set, which may lie anywhere above."""
        written = Path(source.get("path", str))
        roots = [
            *self.path.parents,
            *map(Path, filter(None, [os.environ.get("FLASHINFER_TRACE_DIR")])),
        ]
        for start in range(len(written.parts)):
            for root in roots:
                if is_file(path := root.joinpath(*written.parts[start:])):
                    return Path(os.path.abspath(path))
        raise source.fault(f"{written} is neither in a folder above nor in $FLASHINFER_TRACE_DIR")

    def _stored_input(self, tensor: TensorSpec, shape: list[int], source: Fields) -> Any:
        path, key = self._find_stored(source), source.get("tensor_key", str)
        if (values := self._stored[path].get(key)) is None:
            raise source.fault(f"{path} holds no tensor `{key}`")
        if (list(values.shape), values.dtype) != (shape, tensor.dtype):
            raise source.fault(
                f"`{key}` is {values.dtype} of shape {list(values.shape)}, and the definition asks "
                f"for {tensor.dtype} of shape {shape}"
            )
        return values.item() if tensor.shape is None else values


def _read_safetensors(path: Path) -> dict[str, Tensor]:
    library = require_library("safetensors.torch", "safetensors", path)
    content = read_bytes(path)
    try:
        with torch.device("cpu"):
            return dict(library.load(content))
    except Exception as error:
        raise UsageError(f"{path} is not a safetensors file: {error}") from None


def _by_name(result: Any, outputs: list[TensorSpec], buffers: tuple[Tensor, ...]) -> Any:
    """One tensor, or several by their names. Anything else is left for the judge to describe."""
    if isinstance(result, dict):
        if any(output.name not in result for output in outputs):
            return result
        result = [result[output.name] for output in outputs]
    values = result if isinstance(result, tuple | list) else [result]
    if len(values) != len(outputs):
        return result
    named = {
        output.name: buffer.new_tensor(value) if isinstance(value, int | float) else value
        for output, value, buffer in zip(outputs, values, buffers, strict=True)
    }
    return named[outputs[0].name] if len(outputs) == 1 else named
