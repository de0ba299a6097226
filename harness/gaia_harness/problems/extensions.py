"""A candidate that is one CUDA or C++ file, with a pybind module that exports `forward`."""

import inspect
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ..common.job import Options
from .file_kinds import CPP_ENDINGS, CUDA_ENDINGS
from .loading import find_entry
from .native import NativeBuild
from .problem import Entry
from .source_view import shown_path

_OPTIMISED = ("-O3",)


def is_extension(path: Path) -> bool:
    return path.suffix in CUDA_ENDINGS + CPP_ENDINGS


def build_extension(path: Path, options: Options) -> Entry:
    shown = shown_path(path)
    build = NativeBuild([shown], shown.parent, path.suffix in CUDA_ENDINGS, _OPTIMISED, _OPTIMISED)
    module = build.load_with_torch()
    forward = find_entry(module, [options.entry or "forward"], path)
    if not options.backward:
        return forward
    return _differentiable(forward, find_entry(module, ["backward"], path))


def _differentiable(forward: Entry, backward: Entry) -> Entry:
    """`backward` takes each output's gradient and then the arguments of `forward`.

    It returns a gradient for each floating-point tensor among those.
    """

    class Extension(torch.autograd.Function):
        @staticmethod
        def forward(context: Any, *arguments: Any) -> Any:
            context.arguments = arguments
            result = forward(*arguments)
            return tuple(result) if isinstance(result, list) else result

        @staticmethod
        def backward(context: Any, *upstream: Tensor) -> tuple[Tensor | None, ...]:
            arguments = context.arguments
            given = backward(*(gradient.contiguous() for gradient in upstream), *arguments)
            gradients = list(given) if isinstance(given, tuple | list) else [given]
            real = [
                n for n, a in enumerate(arguments) if torch.is_tensor(a) and a.is_floating_point()
            ]
            if len(gradients) != len(real):
                raise ValueError(
                    f"backward returns {len(gradients)} gradients, and forward takes {len(real)} "
                    "floating-point tensors"
                )
            return tuple(map(dict(zip(real, gradients, strict=True)).get, range(len(arguments))))

    return Extension.apply


def model_round(model: Any, function: Entry) -> Entry:
    """The reference's class, which makes the weights, with `function` doing its work."""
    takes_function = "fn" in inspect.signature(model.forward).parameters

    class ModelNew(model):
        def forward(self, *inputs: Any) -> Any:
            if takes_function:
                return super().forward(*inputs, fn=function)
            buffers = (buffer for buffer in self.buffers() if buffer.is_floating_point())
            return function(*inputs, *self.parameters(), *buffers)

    return ModelNew
