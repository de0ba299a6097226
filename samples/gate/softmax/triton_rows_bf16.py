"""The Triton softmax in bfloat16."""
# expect: pass
# options: --precision bf16

from triton_rows import ModelNew

__all__ = ["ModelNew"]
