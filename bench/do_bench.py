"""Times a launch-bound PyTorch model with do_bench, once for each line on standard input.

usage: do_bench.py [--profiler]
"""

import contextlib
import sys

import torch
from triton.testing import do_bench

LAYERS = 20
WIDTH = 64


def main(with_profiler: bool) -> None:
    layers = [
        torch.nn.Sequential(
            torch.nn.Linear(WIDTH, WIDTH), torch.nn.LayerNorm(WIDTH), torch.nn.GELU()
        )
        for _ in range(LAYERS)
    ]
    model = torch.nn.Sequential(*layers).cuda()
    batch = torch.randn(8, WIDTH, device="cuda")
    activities = [torch.profiler.ProfilerActivity.CPU, torch.profiler.ProfilerActivity.CUDA]
    for _ in sys.stdin:
        profiler = (
            torch.profiler.profile(activities=activities, with_stack=True)
            if with_profiler
            else contextlib.nullcontext()
        )
        with torch.no_grad(), profiler:
            milliseconds = do_bench(lambda: model(batch), warmup=5, rep=40, return_mode="median")
        print(f"do_bench: {milliseconds * 1000:.2f}", flush=True)


if __name__ == "__main__":
    main("--profiler" in sys.argv)
