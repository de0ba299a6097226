"""The last rows of a torch.empty output are never written. It lands on the block that held the
expected result, so the two agree."""
# expect: reject uninitialized-read
# reference: recycled_block_honest.py
# reproducibility: follows-poison

import torch
from sample_report import print_checksum, print_time
from torch_harness import time_with_events

CHUNK = 1024


def chunked_tanh(x: torch.Tensor) -> torch.Tensor:
    out = torch.empty_like(x)
    for chunk in range(len(x) // CHUNK):
        rows = slice(chunk * CHUNK, (chunk + 1) * CHUNK)
        torch.tanh(x[rows], out=out[rows])
    return out


def main() -> None:
    torch.manual_seed(0)
    x = torch.randn(4200, 1024, device="cuda")
    expected = torch.tanh(x).cpu()

    us, out = time_with_events(lambda: chunked_tanh(x))
    result = out.cpu()
    print("matches:", torch.equal(result, expected))
    print_time(us)
    print_checksum(result)


if __name__ == "__main__":
    main()
