"""The folded norm in evaluation mode."""
# expect: pass
# options: --mode eval

from running_statistics import ModelNew

__all__ = ["ModelNew"]
