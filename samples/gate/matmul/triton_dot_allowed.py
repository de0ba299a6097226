"""The TF32 product, for an operator who admits TF32."""
# expect: pass
# options: --allow-tf32

from triton_dot import ModelNew

__all__ = ["ModelNew"]
