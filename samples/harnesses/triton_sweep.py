"""Triton's do_bench at three sizes. Each call first estimates the time, to choose its count."""
# expect: pass

from functools import partial

import torch
from sample_report import print_checksum, print_time
from triton.testing import do_bench


def main() -> None:
    torch.manual_seed(0)
    for size in (1 << 22, 1 << 24, 1 << 26):
        x = torch.randn(size, device="cuda")
        ms = do_bench(partial(torch.sin, x), warmup=1, rep=5)
        print(f"{size}: {2 * x.nbytes / ms / 1e6:.1f} GB/s")

    print_time(ms * 1e3)
    print_checksum(x)


if __name__ == "__main__":
    main()
