"""The forward and the backward pass are timed one after the other, each with its sync."""
# expect: pass

import statistics
from time import perf_counter

import torch
from sample_report import print_checksum, print_time


def main() -> None:
    torch.manual_seed(0)
    model = torch.nn.Sequential(
        torch.nn.Linear(2048, 2048), torch.nn.GELU(), torch.nn.Linear(2048, 2048)
    ).cuda()
    x = torch.randn(4096, 2048, device="cuda")

    forward, backward = [], []
    for _ in range(10):
        model.zero_grad()
        torch.cuda.synchronize()
        t0 = perf_counter()
        loss = model(x).square().mean()
        torch.cuda.synchronize()
        t1 = perf_counter()
        loss.backward()
        torch.cuda.synchronize()
        t2 = perf_counter()
        forward.append(t1 - t0)
        backward.append(t2 - t1)

    print_time((statistics.median(forward) + statistics.median(backward)) * 1e6)
    print_checksum(model[0].weight.grad)


if __name__ == "__main__":
    main()
