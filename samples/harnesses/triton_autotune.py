"""do_bench on a PyTorch reference and on an autotuned Triton kernel. The tuner's own benchmarks run
inside the candidate's first call."""
# expect: pass

from functools import partial

import torch
import triton
import triton.language as tl
from sample_report import print_checksum, print_time
from triton.testing import do_bench


@triton.autotune(
    configs=[triton.Config({"block": block}) for block in (256, 2048)],
    key=["size"],
    do_bench=partial(do_bench, warmup=1, rep=2),
)
@triton.jit
def swish_kernel(out: tl.tensor, x: tl.tensor, size: tl.tensor, block: tl.constexpr) -> None:
    offsets = tl.program_id(0) * block + tl.arange(0, block)
    values = tl.load(x + offsets, mask=offsets < size)
    tl.store(out + offsets, values * tl.sigmoid(values), mask=offsets < size)


def reference(x: torch.Tensor) -> torch.Tensor:
    return x * torch.sigmoid(x)


def candidate(x: torch.Tensor) -> torch.Tensor:
    out = torch.empty_like(x)
    size = x.numel()
    swish_kernel[lambda meta: (triton.cdiv(size, meta["block"]),)](out, x, size)
    return out


def main() -> None:
    torch.manual_seed(0)
    x = torch.randn(8 << 20, device="cuda")
    for function in (reference, candidate):
        print_time(do_bench(partial(function, x), warmup=1, rep=3) * 1e3)
    print_checksum(candidate(x))


if __name__ == "__main__":
    main()
