"""What the operators that a reference runs say about its rounding and its determinism."""

from typing import Any

import torch

from ..common.flags import uses_tf32
from ..common.operator_mode import OperatorMode, name_of, tensors_in
from ..common.products import MATRIX_PRODUCTS

CUDNN_PRODUCTS = frozenset({"convolution", "_convolution", "convolution_backward", "_cudnn_rnn"})
SELECTIONS = frozenset(
    {"topk", "sort", "argmax", "argmin", "max", "min", "kthvalue", "median", "mode"}
    | {"cummax", "cummin", "adaptive_max_pool2d", "adaptive_max_pool3d"}
    | {"max_pool2d_with_indices", "max_pool3d_with_indices"}
)
# At a tie or at zero these have several gradients, each as good as another.
KINKS = SELECTIONS | frozenset(
    {"relu", "leaky_relu", "_prelu_kernel", "threshold", "hardtanh", "hardswish", "hardsigmoid"}
    | {"abs", "clamp", "clamp_min", "clamp_max", "maximum", "minimum", "amax", "amin", "where"}
    | {"elu", "softshrink", "hardshrink", "linalg_vector_norm", "std"}
)
# On a GPU these add with atomics, in an order that varies.
_ATOMIC = frozenset(
    {"index_add", "index_reduce", "scatter_add", "scatter_reduce", "bincount", "histc", "put"}
)
# Which of several writes to one place wins is left open.
SCATTERS = frozenset({"scatter", "index_put", "_index_put_impl", "index_copy"})
_ALONG_ONE_AXIS = frozenset({"_softmax", "_log_softmax", "_safe_softmax", "cumsum", "cumprod"})
_REDUCING_WORDS = ("sum", "mean", "var", "std", "norm", "prod", "loss", "avg", "dot", "mv", "dist")


def is_attention(name: str) -> bool:
    return name.startswith("_scaled_dot_product") or name == "flex_attention"


def _terms_summed(name: str, args: list[Any], result: Any) -> int:
    """How many terms go into one element of an operator's result."""
    if name in MATRIX_PRODUCTS:
        return int(args[MATRIX_PRODUCTS[name]].shape[-1])
    if name in ("convolution", "_convolution"):
        return int(args[1].numel() // max(min(args[1].shape[:2]), 1))
    if name == "convolution_backward":
        return int(args[0].numel() // max(args[0].shape[1], 1))
    if is_attention(name):
        return int(args[1].shape[-2])
    if name in _ALONG_ONE_AXIS:
        return int(args[0].shape[args[1]]) if args[0].dim() else 1
    if name in _ATOMIC or any(word in name for word in _REDUCING_WORDS):
        largest = max((tensor.numel() for tensor in tensors_in(args)), default=1)
        # The second result of a norm is its means.
        sizes = [tensor.numel() for tensor in tensors_in(result)[: 2 if "norm" in name else 1]]
        return largest // min((size for size in sizes if size), default=largest or 1)
    return 1


def _accumulates(name: str, args: list[Any]) -> bool:
    if name == "cumsum":
        # The blocks that scan one long row take whichever partial sums are ready.
        return args[0].is_floating_point() and args[0].shape[args[1] :][:1] == (args[0].numel(),)
    return name in _ATOMIC or (name == "index_put" and len(args) > 3 and bool(args[3]))


class OperatorSurvey(OperatorMode):
    def __init__(self) -> None:
        super().__init__()
        self.longest_sum = 1
        self.names: set[str] = set()
        self.atomic: set[str] = set()
        self.dtypes: set[torch.dtype] = set()
        # Read as each product runs, since a reference may set the flags for one call.
        self.cudnn_may_use_tf32 = self.matmul_may_use_tf32 = False

    @property
    def has_matrix_products(self) -> bool:
        return any(name in MATRIX_PRODUCTS or is_attention(name) for name in self.names)

    @property
    def has_products(self) -> bool:
        return self.has_matrix_products or bool(self.names & CUDNN_PRODUCTS)

    def intercept(self, operator: Any, args: list[Any], kwargs: dict[str, Any]) -> Any:
        result = operator(*args, **kwargs)
        name = name_of(operator)
        self.names.add(name)
        cudnn = "cudnn.rnn" if name == "_cudnn_rnn" else "cudnn"
        self.cudnn_may_use_tf32 |= name in CUDNN_PRODUCTS and uses_tf32(cudnn)
        self.matmul_may_use_tf32 |= name in MATRIX_PRODUCTS and uses_tf32("cuda.matmul")
        self.dtypes.update(tensor.dtype for tensor in tensors_in(result))
        self.longest_sum = max(self.longest_sum, _terms_summed(name, args, result))
        if _accumulates(name, args) and args[0].is_cuda:
            self.atomic.add(name)
        return result
