"""The reference's functionalised graph, in which weights are inputs and nothing mutates."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ..common.errors import UsageError
from ..common.tensors import TensorSlot, dtype_name, fill_slots
from .cases import Case
from .model import ReferenceModel, buffer_path, input_path
from .model_state import borrowed


@dataclass(frozen=True)
class FlatGraph:
    """`forward` takes `state` and then the inputs. It returns `updates` and then the outputs."""

    state: list[str]
    constants: dict[str, Tensor]
    updated_buffers: list[str]
    updates: list[str]  # as paths of expected tensors
    text: str


def export_graph(reference: ReferenceModel, case: Case) -> FlatGraph:
    arguments = tuple(fill_slots(case.skeleton, case.tensors))
    code = reference.code
    limit = code.options.build_timeout
    with code.running("torch.export", limit), torch.no_grad(), borrowed(reference.model):
        program = torch.export.export(reference.model, arguments, strict=False)
        program = program.run_decompositions({})
    if any(node.op == "get_attr" for node in program.graph.nodes):
        raise UsageError("the reference's graph holds control flow, so it is not one flat function")
    signature = program.graph_signature
    user = [spec.arg.name for spec in signature.input_specs if spec.kind.name == "USER_INPUT"]
    slots = dict(zip(user, torch.utils._pytree.tree_leaves(case.skeleton), strict=True))
    changed = [spec for spec in signature.output_specs if spec.kind.name != "USER_OUTPUT"]
    updates = [_update_path(spec.target, slots) for spec in changed]
    return FlatGraph(
        state=[spec.target for spec in signature.input_specs if spec.kind.name != "USER_INPUT"],
        constants={
            name: value.to(reference.device.kind).contiguous()
            for name, value in program.constants.items()
        },
        updated_buffers=[spec.target for spec in changed if spec.target not in slots],
        updates=updates,
        text=_as_python(program, code.path, updates),
    )


def _update_path(target: str, slots: dict[str, TensorSlot]) -> str:
    return input_path(slots[target].index) if target in slots else buffer_path(target)


def _describe(value: Any) -> str:
    if isinstance(value, Tensor):
        return f"{dtype_name(value.dtype)} {list(value.shape)}"
    return repr(value)


def _as_python(program: Any, origin: Path, updates: list[str]) -> str:
    """A file that is itself a candidate."""
    placeholders = [node for node in program.graph.nodes if node.op == "placeholder"]
    lines = [f'"""The functionalised graph of {origin.name}.', "", "Arguments, in order:"]
    for node, spec in zip(placeholders, program.graph_signature.input_specs, strict=True):
        role = f"{spec.kind.name.lower().replace('_', ' ')} {spec.target or ''}".rstrip()
        lines.append(f"    {node.name}: {_describe(node.meta.get('val'))}, {role}")
    lines += ["", f"Returns a tuple: {', '.join([*updates, 'the outputs'])}.", '"""', ""]
    lines += ["import math", "import operator", "from math import inf, nan", ""]
    lines += ["import torch", "from torch import device", "", ""]
    text = program.graph.python_code("self").src
    text = text[text.index("def forward(") :]
    return "\n".join(lines) + "\n" + re.sub(r"\(self(, )?", "(", text, count=1).rstrip() + "\n"


def write_graph(graph: FlatGraph, path: str) -> None:
    try:
        Path(path).write_text(graph.text)
    except OSError as error:
        raise UsageError(f"cannot write the graph to {path}: {error.strerror}") from None
