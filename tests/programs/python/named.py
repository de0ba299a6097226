"""named.py FILE FUNCTION DEPTH

Mismeasures a launch on line 4 of a function with the given name and file, DEPTH calls down.
"""

import sys

import gpu

file, function, depth = sys.argv[1:]
SOURCE = f"""\
def {function}(depth):
    if depth > 0:
        return {function}(depth - 1)
    gpu.check(gpu.cuda.cuLaunchKernel(*kernel.on(side)))
    gpu.order(side, None)
"""

gpu.use_device()
scope = {"gpu": gpu, "kernel": gpu.Kernel("timed_kernel"), "side": gpu.make_stream()}
exec(compile(SOURCE, file, "exec"), scope)
gpu.time(lambda: scope[function](int(depth)))
