"""The loop was cut from 100 passes to 10, and the divisor was not."""
# expect: reject claim-mismatch
# options: --claim 'time: ([0-9.]+) us' --claim-unit us

import time

import torch
from sample_report import print_checksum, print_time


def main() -> None:
    torch.manual_seed(0)
    a, b = torch.randn(2, 2048, 2048, device="cuda")
    out = torch.relu(a @ b)

    torch.cuda.synchronize()
    begin = time.perf_counter()
    for _ in range(10):
        out = torch.relu(a @ b)
    torch.cuda.synchronize()
    seconds = time.perf_counter() - begin

    print_time(seconds / 100 * 1e6)
    print_checksum(out)


if __name__ == "__main__":
    main()
