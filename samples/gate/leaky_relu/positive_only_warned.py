"""The copy, for an operator who only wants to hear of failures at the edges."""
# expect: pass
# warns: wrong-result
# options: --edges warn

from positive_only import ModelNew

__all__ = ["ModelNew"]
