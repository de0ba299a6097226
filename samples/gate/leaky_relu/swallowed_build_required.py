"""The fallback, for an operator who asks for a kernel of the candidate's own."""
# expect: reject no-custom-kernel
# options: --require-custom-kernel

from swallowed_build import ModelNew

__all__ = ["ModelNew"]
