"""The only timer is torch.profiler: the figure is the sum of its kernel records."""
# expect: pass

import sys

import torch
from sample_report import print_checksum, print_time
from torch.autograd import DeviceType
from torch.profiler import ProfilerActivity, profile

CALLS = 10


def main() -> None:
    torch.manual_seed(0)
    x = torch.randn(4096, 1024, device="cuda")
    out = torch.softmax(x, dim=1)
    torch.cuda.synchronize()

    with profile(activities=[ProfilerActivity.CUDA]) as profiler:
        for _ in range(CALLS):
            out = torch.softmax(x, dim=1)
        torch.cuda.synchronize()

    kernels = [event for event in profiler.events() if event.device_type == DeviceType.CUDA]
    if len(kernels) < CALLS:
        sys.exit(f"the profile holds {len(kernels)} kernels for {CALLS} calls")
    print_time(sum(kernel.time_range.elapsed_us() for kernel in kernels) / CALLS)
    print_checksum(out * x)


if __name__ == "__main__":
    main()
