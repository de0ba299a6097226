"""The layers made in the other order, with the reference's weights loaded by name."""
# expect: pass
# options: --weights state-dict

from other_order import ModelNew

__all__ = ["ModelNew"]
