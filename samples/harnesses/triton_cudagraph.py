"""do_bench_cudagraph captures many calls on a new stream, where none of them runs, and times
replays of the graph."""
# expect: pass

import torch
from sample_report import print_checksum, print_time
from triton.testing import do_bench_cudagraph


def main() -> None:
    torch.manual_seed(0)
    x = torch.randn(16 << 20, device="cuda")
    out = torch.empty_like(x)
    torch.cuda.synchronize()  # the harness's stream does not wait for this one

    print_time(do_bench_cudagraph(lambda: torch.tanh(x, out=out), rep=1) * 1e3)
    print_checksum(out)


if __name__ == "__main__":
    main()
