"""The call computes its result, which is compared with the reference after each timing."""
# expect: pass

import statistics

import torch
from sample_report import print_checksum, print_time


def product(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    out = torch.mm(a, b)
    return out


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
    print_checksum(torch.clone(out))


if __name__ == "__main__":
    main()
