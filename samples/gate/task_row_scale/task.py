from torch import Tensor

# The matrix, and a buffer for the result.
Data = tuple[Tensor, Tensor]
