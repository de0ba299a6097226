"""laps.py honest|flawed laps|from_the_start

Times that only the printed figures reveal: no two reads of one pass lie round the work.
"""

import sys
import time

import gpu

last = time.perf_counter()
twin, shape = sys.argv[1:]
gpu.use_device()
kernel = gpu.Kernel("timed_kernel")
for step in range(8 if shape == "laps" else 1):
    gpu.check(gpu.cuda.cuLaunchKernel(*kernel.on(None)))
    if twin == "honest":
        gpu.check(gpu.cuda.cuCtxSynchronize())
    now = time.perf_counter()
    print(f"step {step}: {(now - last) * 1000:.5f} ms")
    last = now
gpu.check(gpu.cuda.cuCtxSynchronize())
