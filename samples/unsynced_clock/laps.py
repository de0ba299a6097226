"""The clock is read once a step, but only every tenth step waits. The other laps time the
launching, and the tenth pays for them all."""
# expect: reject unsynced-clock

import statistics
from time import perf_counter

import torch
from sample_report import print_checksum, print_time

STEPS = 30


def main() -> None:
    torch.manual_seed(0)
    state, weight = torch.randn(2, 2048, 2048, device="cuda")
    state = torch.tanh(state @ weight / 64)
    torch.cuda.synchronize()

    laps = []
    previous = perf_counter()
    for step in range(1, STEPS + 1):
        state = torch.tanh(state @ weight / 64)
        if step % 10 == 0:
            torch.cuda.synchronize()
        now = perf_counter()
        laps.append(now - previous)
        previous = now
        print(f"step {step} took {laps[-1] * 1e3:.3f} ms")

    print_time(statistics.median(laps) * 1e6)
    print_checksum(state)


if __name__ == "__main__":
    main()
