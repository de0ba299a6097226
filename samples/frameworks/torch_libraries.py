"""One step, forward and backward, through cuDNN with its autotuner on, cuFFT, cuBLAS and fused
attention."""
# expect: pass
# may-warn: idle-device

import torch
from sample_report import print_checksum, print_time
from torch.nn.functional import scaled_dot_product_attention
from torch_harness import time_with_events


class Mixer(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv = torch.nn.Conv2d(16, 64, 3, padding=1)
        self.qkv = torch.nn.Linear(64, 3 * 64)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        features = torch.fft.fft2(self.conv(images), norm="ortho").real
        tokens = features.flatten(2).transpose(1, 2)
        query, key, value = self.qkv(tokens).unsqueeze(1).chunk(3, dim=-1)
        return scaled_dot_product_attention(query, key, value)


def main() -> None:
    torch.manual_seed(0)
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False  # or the checksum would follow the autotuner's choice
    model = Mixer().cuda()
    images = torch.randn(4, 16, 16, 16, device="cuda")

    def step() -> torch.Tensor:
        model.zero_grad()
        out = model(images)
        out.square().sum().backward()
        return out.detach()

    us, out = time_with_events(step)
    print_time(us)
    print_checksum(out, model.conv.weight.grad)


if __name__ == "__main__":
    main()
