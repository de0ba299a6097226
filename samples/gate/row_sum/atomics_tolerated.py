"""The atomic sum, for an operator who accepts variation within the error bounds."""
# expect: pass
# warns: nondeterministic
# options: --determinism tolerance

from atomics import ModelNew

__all__ = ["ModelNew"]
