"""time.time() round a matrix product, with a sync on both sides."""
# expect: pass

import time

import torch
from sample_report import print_checksum, print_time


def main() -> None:
    torch.manual_seed(0)
    a, b = torch.randn(2, 2048, 2048, device="cuda")
    out = a @ b

    times = []
    for _ in range(10):
        torch.cuda.synchronize()
        start = time.time()
        out = a @ b
        torch.cuda.synchronize()
        times.append(time.time() - start)

    print_time(min(times) * 1e6)
    print_checksum(out)


if __name__ == "__main__":
    main()
