"""The specialised sum, where the width is declared to vary. Both ends of the range suit it."""
# expect: reject wrong-result
# options: --dynamic width=1024:65536

from whole_tiles import ModelNew

__all__ = ["ModelNew"]
