"""Times a function by events and then profiles it. Fails if its own profile holds no kernel, which
is what happens when another CUPTI client is in the way."""
# expect: pass

import sys

import torch
from sample_report import print_checksum, print_time
from torch.autograd import DeviceType
from torch.profiler import ProfilerActivity, profile
from torch_harness import time_with_events


def layer(x: torch.Tensor) -> torch.Tensor:
    return torch.relu(x @ x)


def main() -> None:
    torch.manual_seed(0)
    x = torch.randn(1024, 1024, device="cuda")
    us, out = time_with_events(lambda: layer(x))

    with profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA]) as profiler:
        for _ in range(5):
            out = layer(x)
        torch.cuda.synchronize()
    kernels = sum(event.device_type == DeviceType.CUDA for event in profiler.events())

    print_time(us)
    print_checksum(out)
    print(f"profiled kernels: {kernels}")
    if kernels == 0:
        sys.exit("the profile holds no kernel")


if __name__ == "__main__":
    main()
