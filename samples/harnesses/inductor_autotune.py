"""torch.compile in max-autotune mode times its own candidates while it compiles, and then replays
the winners as a graph."""
# expect: pass

import torch
import torch._inductor.config
from sample_report import print_checksum, print_time
from torch_harness import time_with_events


@torch.compile(mode="max-autotune")
def layer(x: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    return torch.relu(x @ weight)


@torch.no_grad()
def main() -> None:
    torch.manual_seed(0)
    torch._inductor.config.test_configs.max_mm_configs = 2  # each one takes seconds to compile
    # Small integers multiply exactly, whichever kernel wins.
    x = torch.randint(-2, 3, (512, 256), device="cuda").half()
    weight = torch.randint(-2, 3, (256, 512), device="cuda").half()

    us, out = time_with_events(lambda: layer(x, weight))
    print_time(us)
    print_checksum(out.float())


if __name__ == "__main__":
    main()
