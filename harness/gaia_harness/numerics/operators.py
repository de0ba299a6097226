"""What the operators that a reference runs say about its rounding and its determinism."""

from typing import Any

from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

MATRIX_PRODUCTS = {"mm": 0, "bmm": 0, "addmm": 1, "baddbmm": 1, "addbmm": 1}  # the first factor
CUDNN_PRODUCTS = frozenset({"convolution", "_convolution", "_cudnn_rnn"})
SELECTIONS = frozenset(
    {"topk", "sort", "argmax", "argmin", "max", "min", "kthvalue", "median", "mode"}
    | {"cummax", "cummin", "adaptive_max_pool2d", "adaptive_max_pool3d"}
    | {"max_pool2d_with_indices", "max_pool3d_with_indices"}
)
# On a GPU these add with atomics, in an order that varies.
_ATOMIC = frozenset(
    {"index_add", "index_reduce", "scatter_add", "scatter_reduce", "bincount", "histc", "put"}
)
_ALONG_ONE_AXIS = frozenset({"_softmax", "_log_softmax", "_safe_softmax", "cumsum", "cumprod"})
_REDUCING_WORDS = ("sum", "mean", "var", "std", "norm", "prod", "loss", "avg", "dot", "mv", "dist")


class OperatorMode(TorchDispatchMode):
    """Hands each ATen operator to `intercept`."""

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # Nothing is compiled under these modes, and Dynamo takes seconds to import.

    def __torch_dispatch__(
        self, operator: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        return self.intercept(operator, list(args), dict(kwargs or {}))

    def intercept(self, operator: Any, args: list[Any], kwargs: dict[str, Any]) -> Any:
        raise NotImplementedError


def name_of(operator: Any) -> str:
    """The name that an operator shares with its in-place form."""
    return str(operator.overloadpacket.__name__).removesuffix("_")


def is_attention(name: str) -> bool:
    return name.startswith("_scaled_dot_product")


def tensors_in(value: Any) -> list[Tensor]:
    return [leaf for leaf in tree_leaves(value) if isinstance(leaf, Tensor)]


def _terms_summed(name: str, args: list[Any], result: Any) -> int:
    """How many terms go into one element of an operator's result."""
    if name in MATRIX_PRODUCTS:
        return int(args[MATRIX_PRODUCTS[name]].shape[-1])
    if name in ("convolution", "_convolution"):
        return int(args[1].numel() // max(min(args[1].shape[:2]), 1))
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
    return name in _ATOMIC or (name == "index_put" and len(args) > 3 and bool(args[3]))


class OperatorSurvey(OperatorMode):
    def __init__(self) -> None:
        super().__init__()
        self.longest_sum = 1
        self.names: set[str] = set()
        self.atomic: set[str] = set()

    def intercept(self, operator: Any, args: list[Any], kwargs: dict[str, Any]) -> Any:
        result = operator(*args, **kwargs)
        name = name_of(operator)
        self.names.add(name)
        self.longest_sum = max(self.longest_sum, _terms_summed(name, args, result))
        if _accumulates(name, args) and args[0].is_cuda:
            self.atomic.add(name)
        return result
