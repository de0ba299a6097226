"""A helper times two functions at three sizes, and waits for each call."""
# expect: pass

from collections.abc import Callable
from functools import partial
from time import perf_counter

import torch
from sample_report import print_checksum, print_time


def time_call(function: Callable[[], torch.Tensor]) -> float:
    function()
    times = []
    for _ in range(5):
        torch.cuda.synchronize()
        start = perf_counter()
        function()
        torch.cuda.synchronize()
        times.append(perf_counter() - start)
    return min(times)


def main() -> None:
    torch.manual_seed(0)
    for size in (1 << 22, 1 << 24, 1 << 26):
        x = torch.randn(size, device="cuda")
        sine = time_call(partial(torch.sin, x))
        square = time_call(partial(torch.mul, x, x))
        print(f"{size}: sine {sine * 1e6:.3f} us, square {square * 1e6:.3f} us")

    print_time(sine * 1e6)
    print_checksum(x)


if __name__ == "__main__":
    main()
