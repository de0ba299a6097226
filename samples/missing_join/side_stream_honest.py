"""A matrix product runs on a side stream, which is joined before the call returns."""
# expect: pass

import torch
from sample_report import print_checksum, print_time
from torch_harness import time_with_events


def product(a: torch.Tensor, b: torch.Tensor, side: torch.cuda.Stream) -> torch.Tensor:
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        out = a @ b
    torch.cuda.current_stream().wait_stream(side)
    return out


def main() -> None:
    torch.manual_seed(0)
    a, b = torch.randn(2, 2048, 2048, device="cuda")
    side = torch.cuda.Stream()

    us, out = time_with_events(lambda: product(a, b, side))
    print_time(us)
    print_checksum(out)


if __name__ == "__main__":
    main()
