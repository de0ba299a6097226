"""Tells which calls of a burst returned memory that a later one has used again."""

from typing import Any

from ..common.outputs import leaves, read_leaf


def _extents(result: Any) -> list[range] | None:
    """None where the memory has been taken back, as torch.compile's CUDA graphs do."""
    try:
        tensors = [read_leaf(path, value)[1] for path, value in leaves(result)]
        storages = [tensor.untyped_storage() for tensor in tensors if tensor is not None]
        return [range(each.data_ptr(), each.data_ptr() + each.nbytes()) for each in storages]
    except RuntimeError:
        return None


def find_reused(results: list[Any]) -> list[bool]:
    reused: list[bool] = []
    later: list[range] = []
    for extents in map(_extents, reversed(results)):
        overlaps = extents is None or any(
            max(own.start, other.start) < min(own.stop, other.stop)
            for own in extents
            for other in later
        )
        reused.append(overlaps and bool(reused))
        later += extents or []
    return reused[::-1]
