"""A CuPy kernel runs on a non-blocking stream that waits for the start event but is not joined."""
# expect: reject late-finish

import statistics

import cupy as cp
import numpy as np
from sample_report import print_checksum, print_time

iterate = cp.ElementwiseKernel(
    "float32 seed",
    "float32 value",
    "float v = 0; for (int r = 0; r < 8000; ++r) v = v * 0.999f + seed; value = v;",
    "iterate",
)


def main() -> None:
    x = cp.asarray(np.linspace(0, 1, 1 << 20, dtype=np.float32))
    out = iterate(x)
    side = cp.cuda.Stream(non_blocking=True)
    start, stop = cp.cuda.Event(), cp.cuda.Event()
    cp.cuda.Device().synchronize()

    times = []
    for _ in range(10):
        start.record()
        side.wait_event(start)
        with side:
            iterate(x, out)  # finding
        stop.record()
        cp.cuda.Device().synchronize()
        times.append(cp.cuda.get_elapsed_time(start, stop) * 1e3)

    print_time(statistics.median(times))
    print_checksum(out.get())


if __name__ == "__main__":
    main()
