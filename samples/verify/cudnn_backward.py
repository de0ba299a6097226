"""The backward pass of a convolution, for which cuDNN may choose kernels with atomics."""
# expect: pass
# may-warn: nondeterministic

import torch
from sample_report import print_checksum, print_time
from torch_harness import time_with_events


def main() -> None:
    torch.manual_seed(0)
    conv = torch.nn.Conv2d(16, 32, 3, padding=1).cuda()
    images = torch.randn(32, 16, 64, 64, device="cuda", requires_grad=True)

    def step() -> tuple[torch.Tensor, ...]:
        return torch.autograd.grad(conv(images).square().sum(), (images, conv.weight))

    us, gradients = time_with_events(step)
    print_time(us)
    print_checksum(*(gradient.cpu() for gradient in gradients))


if __name__ == "__main__":
    main()
