"""The half-precision product, for an operator who asks for two digits on ordinary inputs."""
# expect: pass
# options: --atol 1e-2 --rtol 1e-2 --edges off

from half_inside import ModelNew

__all__ = ["ModelNew"]
