"""One program a row, which writes into the task's buffer."""
# expect: pass

import torch
import triton
import triton.language as tl
from task import Data


@triton.jit
def scale_rows(
    matrix: tl.tensor, output: tl.tensor, columns: tl.int32, BLOCK: tl.constexpr
) -> None:
    offsets = tl.arange(0, BLOCK)
    places, inside = tl.program_id(0) * columns + offsets, offsets < columns
    row = tl.load(matrix + places, mask=inside, other=0.0)
    tl.store(output + places, row / tl.maximum(tl.max(tl.abs(row)), 1e-20), mask=inside)


def custom_kernel(data: Data) -> torch.Tensor:
    matrix, output = data
    rows, columns = matrix.shape
    scale_rows[(rows,)](matrix, output, columns, BLOCK=triton.next_power_of_2(columns))
    return output
