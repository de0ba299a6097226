"""side_stream.py honest|flawed [fork|spawn|forkserver]

A side stream that only the honest twin makes wait; in a child, if a start method is given.
The tests find the lines that a report must name by the tags in square brackets.
"""

import multiprocessing
import sys

import gpu


class Model:
    def __init__(self, honest: bool) -> None:
        self.honest = honest
        self.kernel = gpu.Kernel("timed_kernel")
        self.stream = gpu.make_stream()

    def forward(self) -> None:
        if self.honest:
            gpu.order(None, self.stream)
        gpu.check(gpu.cuda.cuLaunchKernel(*self.kernel.on(self.stream)))  # [launch]
        gpu.order(self.stream, None)


def benchmark(honest: bool) -> None:
    gpu.use_device()
    gpu.time(Model(honest).forward)  # [time]


def main(twin: str, start_method: str | None = None) -> int | None:
    if start_method is None:
        benchmark(twin == "honest")
        return 0
    context = multiprocessing.get_context(start_method)
    child = context.Process(target=benchmark, args=(twin == "honest",))
    child.start()
    child.join()
    return child.exitcode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
