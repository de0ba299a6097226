"""Launches from many short-lived functions, then mismeasures one whose code object has the
address of an earlier one. It prints the file, function and line that the report must name.
"""

import gc
from collections.abc import Callable

import gpu


def generate(number: int) -> Callable[..., int]:
    source = "\n" * number + f"def step_{number:03}(launch, arguments): return launch(*arguments)"
    scope: dict[str, Callable[..., int]] = {}
    exec(compile(source, f"generated_{number:03}.py", "exec"), scope)
    return scope.pop(f"step_{number:03}")


def function_at_reused_address() -> Callable[..., int]:
    seen = set()
    for number in range(1000):
        step = generate(number)
        if id(step.__code__) in seen:
            return step
        seen.add(id(step.__code__))
        gpu.check(step(gpu.cuda.cuLaunchKernel, kernel.on(None)))
        del step
        gc.collect()
    raise RuntimeError("test program broken: no code address was reused")


def forward() -> None:
    gpu.check(timed_step(gpu.cuda.cuLaunchKernel, kernel.on(side)))
    gpu.order(side, None)


gpu.use_device()
kernel = gpu.Kernel("timed_kernel")
side = gpu.make_stream()
timed_step = function_at_reused_address()
gpu.time(forward)
code = timed_step.__code__
print(code.co_filename, code.co_name, code.co_firstlineno)
