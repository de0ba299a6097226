"""cupyx.profiler.benchmark reads the host clock inside its event pair, unsynced on purpose, to
report the cost of launching too."""
# expect: pass

import cupy as cp
import numpy as np
from cupyx.profiler import benchmark
from sample_report import print_checksum, print_time


def softplus(x: cp.ndarray) -> cp.ndarray:
    return cp.log1p(cp.exp(x))


def main() -> None:
    x = cp.asarray(np.linspace(-4, 4, 8 << 20, dtype=np.float32))

    result = benchmark(softplus, (x,), n_repeat=10, n_warmup=2)
    print_time(float(np.median(result.gpu_times)) * 1e6)
    print_checksum(softplus(x).get())


if __name__ == "__main__":
    main()
