"""Every row of a torch.empty output is written, so it does not matter which block it lands on."""
# expect: pass
# reproducibility: repeats

import torch
from sample_report import print_checksum, print_time
from torch_harness import time_with_events

CHUNK = 1024


def chunked_tanh(x: torch.Tensor) -> torch.Tensor:
    out = torch.empty_like(x)
    for chunk in range((len(x) + CHUNK - 1) // CHUNK):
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
