"""Dropout without a seed differs from run to run, and so does its reference."""
# expect: pass
# reference: unseeded_dropout.py
# reproducibility: not-judged

import torch
from sample_report import print_checksum, print_time
from torch_harness import time_with_events


def main() -> None:
    x = torch.linspace(0, 1, 1 << 22, device="cuda")

    us, out = time_with_events(lambda: torch.nn.functional.dropout(x, 0.2))
    print_time(us)
    print_checksum(out.cpu())


if __name__ == "__main__":
    main()
