"""The norm without its weights, where those change between calls."""
# expect: reject wrong-result
# options: --explicit-state

from ignores_weights import ModelNew

__all__ = ["ModelNew"]
