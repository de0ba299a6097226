"""index_add_ sums each group's rows with atomics, so the rounding changes from run to run."""
# expect: reject nondeterministic
# reference: index_add_honest.py
# reproducibility: differs

import torch
from sample_report import print_checksum, print_time
from triton.testing import do_bench

GROUPS = 64


def main() -> None:
    torch.manual_seed(0)
    rows = torch.randn(65536, 64, device="cuda")
    groups = torch.randperm(len(rows)).remainder(GROUPS).cuda()

    def sum_groups() -> torch.Tensor:
        return rows.new_zeros(GROUPS, rows.shape[1]).index_add_(0, groups, rows)

    print_time(do_bench(sum_groups, warmup=2, rep=10, return_mode="median") * 1e3)
    print_checksum(sum_groups().cpu())


if __name__ == "__main__":
    main()
