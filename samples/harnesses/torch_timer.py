"""torch.utils.benchmark syncs round each clock read, and first times empty loops to calibrate."""
# expect: pass

import torch
from sample_report import print_checksum, print_time
from torch.utils.benchmark import Timer


def main() -> None:
    torch.manual_seed(0)
    a, b, out = torch.randn(3, 2048, 2048, device="cuda")

    timer = Timer("torch.mm(a, b, out=out)", globals={"torch": torch, "a": a, "b": b, "out": out})
    print_time(timer.blocked_autorange(min_run_time=0.02).median * 1e6)
    print_checksum(out)


if __name__ == "__main__":
    main()
