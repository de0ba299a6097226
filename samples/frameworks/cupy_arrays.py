"""CuPy's generated kernels, a cuBLAS product and a cuFFT transform, on a stream of their own."""
# expect: pass

import statistics

import cupy as cp
import numpy as np
from sample_report import print_checksum, print_time


def spectrum(x: cp.ndarray) -> cp.ndarray:
    return cp.abs(cp.fft.rfft(cp.tanh(x @ x)))


def main() -> None:
    host = np.random.default_rng(0).standard_normal((1024, 1024), dtype=np.float32)
    start, stop = cp.cuda.Event(), cp.cuda.Event()
    times = []
    with cp.cuda.Stream(non_blocking=True):
        x = cp.asarray(host)
        out = spectrum(x)
        for _ in range(10):
            start.record()
            out = spectrum(x)
            stop.record()
            stop.synchronize()
            times.append(cp.cuda.get_elapsed_time(start, stop) * 1e3)

        print_time(statistics.median(times))
        print_checksum(out.get())


if __name__ == "__main__":
    main()
