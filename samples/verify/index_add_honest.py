"""The rows are gathered by group and summed in a fixed order."""
# expect: pass
# reproducibility: repeats

import torch
from sample_report import print_checksum, print_time
from triton.testing import do_bench

GROUPS = 64


def main() -> None:
    torch.manual_seed(0)
    rows = torch.randn(65536, 64, device="cuda")
    groups = torch.randperm(len(rows)).remainder(GROUPS).cuda()
    members = groups.argsort(stable=True).view(GROUPS, -1)

    def sum_groups() -> torch.Tensor:
        return rows[members].sum(dim=1)

    print_time(do_bench(sum_groups, warmup=2, rep=10, return_mode="median") * 1e3)
    print_checksum(sum_groups().cpu())


if __name__ == "__main__":
    main()
