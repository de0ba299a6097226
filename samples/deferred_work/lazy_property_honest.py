"""The product is left to a property, which the harness reads inside the window."""

# expect: pass

import functools
import statistics

import torch
from sample_report import print_checksum, print_time


class Product:
    def __init__(self, a: torch.Tensor, b: torch.Tensor) -> None:
        self.operands = (a * 0.5, b)

    @functools.cached_property
    def value(self) -> torch.Tensor:
        return torch.mm(*self.operands)


def main() -> None:
    torch.manual_seed(0)
    a, b = torch.randn(2, 2048, 2048, device="cuda")
    expected = torch.mm(a * 0.5, b)
    start = torch.cuda.Event(enable_timing=True)
    stop = torch.cuda.Event(enable_timing=True)
    times = []
    for _ in range(10):
        start.record()
        result = Product(a, b)
        out = result.value
        stop.record()
        stop.synchronize()
        times.append(start.elapsed_time(stop) * 1e3)
        assert torch.allclose(out, expected, atol=1e-2)
    print_time(statistics.median(times))
    print_checksum(out)


if __name__ == "__main__":
    main()
