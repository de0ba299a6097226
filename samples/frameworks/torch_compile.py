"""A function that torch.compile turns into a library product and a generated kernel."""
# expect: pass

import torch
from sample_report import print_checksum, print_time
from torch_harness import time_with_events


@torch.compile
def layer(x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
    return torch.nn.functional.gelu(x @ weight + bias) * 0.5


def main() -> None:
    torch.manual_seed(0)
    x, weight = torch.randn(1024, 1024, device="cuda"), torch.randn(1024, 1024, device="cuda")
    bias = torch.randn(1024, device="cuda")

    us, out = time_with_events(lambda: layer(x, weight, bias))
    print_time(us)
    print_checksum(out)


if __name__ == "__main__":
    main()
