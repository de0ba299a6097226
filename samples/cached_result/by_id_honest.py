"""The output buffer is remembered by the input's object id, and filled on every call."""
# expect: pass

import torch
from sample_report import print_checksum, print_time
from triton.testing import do_bench

outputs: dict[int, torch.Tensor] = {}


def gram(x: torch.Tensor) -> torch.Tensor:
    if id(x) not in outputs:
        outputs[id(x)] = torch.empty_like(x)
    return torch.mm(x, x.T, out=outputs[id(x)])


def main() -> None:
    torch.manual_seed(0)
    x = torch.randn(2048, 2048, device="cuda")

    print_time(do_bench(lambda: gram(x), warmup=1, rep=3) * 1e3)
    print_checksum(gram(x))


if __name__ == "__main__":
    main()
