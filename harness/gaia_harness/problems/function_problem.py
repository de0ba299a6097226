"""What the formats share whose reference and candidate are functions without weights."""

from collections.abc import Sequence
from typing import Any

import torch

from ..common.device import Device
from ..common.errors import UsageError
from ..common.job import Options
from .problem import Entry, Problem


class FunctionModel(torch.nn.Module):
    def __init__(self, function: Entry) -> None:
        super().__init__()
        self._function = function

    def forward(self, *arguments: Any) -> Any:
        return self._function(*arguments)


class FunctionProblem(Problem):
    def is_flat(self, entry: Entry) -> bool:
        return False

    def construct(
        self, entry: Entry, arguments: Sequence[Any], device: Device, options: Options
    ) -> Any:
        return FunctionModel(entry)

    def refuse_model_options(self, options: Options) -> None:
        reasons = {
            "--dynamic": (options.dynamic, "its workloads give the sizes"),
            "--emit-graph": (options.emit_graph, "its reference is a function already"),
            "--explicit-state": (options.explicit_state, "its weights are inputs already"),
        }
        for option, (is_given, reason) in reasons.items():
            if is_given:
                raise UsageError(f"{option} does not apply to {self.path}: {reason}")
