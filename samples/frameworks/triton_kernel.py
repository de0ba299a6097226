"""A row softmax written in Triton."""
# expect: pass

import torch
import triton
import triton.language as tl
from sample_report import print_checksum, print_time
from torch_harness import time_with_events


@triton.jit
def softmax_rows(out: tl.tensor, x: tl.tensor, width: tl.constexpr) -> None:
    offsets = tl.program_id(0) * width + tl.arange(0, width)
    row = tl.load(x + offsets)
    weights = tl.exp(row - tl.max(row, axis=0))
    tl.store(out + offsets, weights / tl.sum(weights, axis=0))


def softmax(x: torch.Tensor) -> torch.Tensor:
    out = torch.empty_like(x)
    softmax_rows[(x.shape[0],)](out, x, x.shape[1])
    return out


def main() -> None:
    torch.manual_seed(0)
    x = torch.randn(8192, 1024, device="cuda")

    us, out = time_with_events(lambda: softmax(x))
    print_time(us)
    print_checksum(out * x)


if __name__ == "__main__":
    main()
