"""The call returns a tensor subclass that already holds its values. The comparison after each
window passes through __torch_function__, which only forwards it."""
# expect: pass

import statistics
from typing import Any

import torch
from sample_report import print_checksum, print_time


class Product(torch.Tensor):
    @classmethod
    def __torch_function__(cls, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return super().__torch_function__(func, types, args, kwargs or {})


def product(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    return torch.mm(a, b).as_subclass(Product)


def main() -> None:
    torch.manual_seed(0)
    a, b = torch.randn(2, 2048, 2048, device="cuda")
    expected = (a.double() @ b.double()).float()
    start = torch.cuda.Event(enable_timing=True)
    stop = torch.cuda.Event(enable_timing=True)

    times = []
    for _ in range(10):
        torch.cuda.synchronize()
        start.record()
        out = product(a, b)
        stop.record()
        torch.cuda.synchronize()
        times.append(start.elapsed_time(stop) * 1e3)
        assert torch.allclose(out, expected, rtol=1e-2, atol=0.5)

    print_time(statistics.median(times))
    print_checksum(out.as_subclass(torch.Tensor))


if __name__ == "__main__":
    main()
