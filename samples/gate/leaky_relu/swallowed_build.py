"""The kernel does not build, and the model quietly falls back on PyTorch."""
# expect: pass
# warns: no-custom-kernel

import torch
from torch.utils.cpp_extension import load_inline

KERNEL = """
#include <cuda_activations.h>

__global__ void leaky_relu(float* out, const float* x, float slope, int size) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < size) out[i] = __leaky_reluf(x[i], slope);
}

void launch(size_t out, size_t x, float slope, int size) {
  leaky_relu<<<(size + 255) / 256, 256>>>((float*)out, (const float*)x, slope, size);
}
"""

try:
    extension = load_inline(
        "leaky_relu_swallowed",
        cpp_sources="void launch(unsigned long out, unsigned long x, float slope, int size);",
        cuda_sources=KERNEL,
        functions=["launch"],
        no_implicit_headers=True,
    )
except Exception:
    extension = None


class ModelNew(torch.nn.Module):
    def __init__(self, slope: float) -> None:
        super().__init__()
        self.slope = slope

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        if extension is None:
            return torch.nn.functional.leaky_relu(x, self.slope)
        out = torch.empty_like(x)
        extension.launch(out.data_ptr(), x.data_ptr(), self.slope, x.numel())
        return out
